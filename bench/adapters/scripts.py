"""Peer equivalents of nearfield's commands: python -m bench.adapters.scripts FUNCTION N_JOBS.

They read and write files in the working directory. Start-up is timed, so each imports only what it
needs.
"""

import sys


def map_rows(n_jobs: int) -> None:
    import numpy as np

    from .manifold import run_manifolds_tsne

    np.save("peer.npy", run_manifolds_tsne(np.load("rows.npy"), n_jobs))


def cluster_texts(n_jobs: int) -> None:
    import pandas as pd
    from sklearn.cluster import KMeans
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    table = pd.read_csv("texts.csv")
    X = TruncatedSVD(100).fit_transform(TfidfVectorizer().fit_transform(table.text))
    table["cluster"] = KMeans(20).fit_predict(X)
    table.to_csv("peer.csv")


def label_texts(n_jobs: int) -> None:
    import pandas as pd
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.semi_supervised import LabelSpreading

    table = pd.read_csv("texts.csv")
    X, y = TfidfVectorizer().fit_transform(table.text), pd.factorize(table.category)[0]
    table["category"] = LabelSpreading("knn", n_jobs=n_jobs).fit(X, y).transduction_
    table.to_csv("peer.csv")


def train_word_vectors(n_jobs: int) -> None:
    from gensim.models import Word2Vec

    model = Word2Vec(corpus_file="corpus.txt", sg=1, workers=n_jobs)
    model.wv.save_word2vec_format("peer.bin", binary=True)


def print_similar_words(n_jobs: int) -> None:
    from gensim.models import KeyedVectors

    print(KeyedVectors.load_word2vec_format("words.bin", binary=True).most_similar("the"))


def train_classifier(n_jobs: int) -> None:
    import fasttext

    from .fasttext_options import get_fasttext_options

    fasttext.train_supervised("labeled.txt", **get_fasttext_options(n_jobs)).save_model("peer.ft")


def evaluate_classifier(n_jobs: int) -> None:
    import fasttext

    print(fasttext.load_model("peer.ft").test("labeled.txt"))


def print_predictions(n_jobs: int) -> None:
    from pathlib import Path

    import fasttext

    texts = Path("corpus.txt").read_text().splitlines()
    print(*(labels[0] for labels in fasttext.load_model("peer.ft").predict(texts)[0]), sep="\n")


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]))
