"""The benchmarks' inputs.

Fashion-MNIST is by Xiao, Rasul and Vollgraf (Zalando Research, MIT license). WordNet is Princeton
University's, and all-MiniLM-L6-v2 is the Sentence Transformers project's. GCIDE is the GNU
Collaborative International Dictionary of English.
"""

INSTALL_INSTRUCTIONS = """\
On Debian: sudo apt-get install dataset-fashion-mnist dict-gcide wordnet-base
Elsewhere, set FASHION_MNIST to a directory with the four *-ubyte.gz files of
https://github.com/zalandoresearch/fashion-mnist, WORDNET to the directory of
WordNet's data.noun, and GCIDE to dictd's gcide.dict.dz. For the sequence models,
set NEARFIELD_TEST_DATA to the directory of conll2000_{train,test}.txt.gz."""
