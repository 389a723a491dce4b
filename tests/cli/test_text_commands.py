import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from helpers import make_topic_texts, skip_under_sanitizer
from nearfield.cli import main
from nearfield.text import TextClassifier, Word2Vec, WordVectors

TEXTS, LABELS = make_topic_texts(2000)


@pytest.fixture
def run_command(capsys):
    """Write the input files, and return a function that runs a command and returns its lines."""
    Path("corpus.txt").write_text("\n".join(TEXTS))
    Path("train.txt").write_text("".join(map("__label__k{} {}\n".format, LABELS, TEXTS)))

    def run_and_capture(arguments):
        assert main([*arguments.split(), "-q"]) == 0
        stdout, stderr = capsys.readouterr()
        assert stderr == ""
        return stdout.splitlines()

    return run_and_capture


def test_words_train_equals_word2vec_with_same_parameters(run_command):
    run_command(
        "words train corpus.txt -o a.nf -o a.vec.gz --architecture cbow --subwords 2 3 --epochs 2"
    )
    model = Word2Vec("cbow", subwords=(2, 3), epochs=2, random_state=0).fit("corpus.txt")
    for name in ("a.nf", "a.vec.gz"):
        assert np.array_equal(WordVectors.load(name).matrix, model.vectors_.matrix)
    Path("more.txt").write_text("fresh t0w1\n" * 5)
    run_command("words train more.txt --continue a.nf -o b.nf")
    assert np.array_equal(
        WordVectors.load("b.nf").matrix, model.partial_fit("more.txt").vectors_.matrix
    )


def test_converted_vectors_support_similar_and_evaluate(run_command):
    Path("v.txt").write_text("man 1 0 0\nwoman 1 1 0\nking 1 0 1\nqueen 1 1 1\n")
    run_command("words convert v.txt -o v.bin")
    assert run_command("words similar v.bin woman king -k 1") == [
        "woman\tqueen\t0.8165",
        "king\tqueen\t0.8165",
    ]
    assert run_command("words similar v.bin king --minus man --plus woman")[0].startswith(
        "king\tqueen\t"
    )
    Path("q.txt").write_text(": royal\nman king woman queen\na b c d\n")
    Path("p.txt").write_text("man woman 5\nking queen 9\nwoman king 1\n")
    assert run_command("words evaluate v.bin q.txt p.txt") == [
        "q.txt: accuracy 1.000 on 1 questions; 1 more have unknown words",
        "p.txt: Spearman 1.000 on 3 pairs; 0 more have unknown words",
    ]


def test_no_calibrate_equals_calibrate_false(run_command):
    probabilities = []
    for flag, calibrate in ("", True), ("--no-calibrate", False):
        run_command(f"classifier train train.txt -o m.nf --buckets 999 --jobs 1 {flag}")
        expected = TextClassifier(buckets=999, calibrate=calibrate, random_state=0, n_jobs=1)
        probabilities.append(TextClassifier.load("m.nf").predict_proba(TEXTS[:20]))
        assert np.array_equal(
            probabilities[-1], expected.fit(Path("train.txt")).predict_proba(TEXTS[:20])
        )
    assert not np.array_equal(*probabilities)


def test_trained_classifier_supports_test_and_predict(run_command):
    run_command("classifier train train.txt -o m.nf -o m.bin --tokenizer whitespace --buckets 999")
    assert run_command("classifier test m.bin train.txt") == [
        "texts\t2000",
        "precision\t1.0000",
        "recall\t1.0000",
    ]
    assert run_command("classifier test m.nf train.txt -k 2")[1:] == [
        "precision\t0.5000",
        "recall\t1.0000",
    ]
    assert run_command("classifier predict m.nf corpus.txt") == [f"k{label}" for label in LABELS]
    Path("new.txt").write_text("t2w1 t2w2\n\nt1w1 t1w2")
    assert run_command("classifier predict m.nf new.txt --threshold 0.9") == ["k2", "", "k1"]
    labels, probabilities = TextClassifier.load("m.nf").top_k(["t2w1 t2w2"], 2)
    line = run_command("classifier predict m.nf new.txt -k 2 --probabilities")[0].split("\t")
    assert line[::2] == labels[0].tolist()
    assert np.array(line[1::2], float) == pytest.approx(probabilities[0], abs=1e-4)


@skip_under_sanitizer("thread", reason="the shell crashes if ThreadSanitizer is preloaded")
def test_predict_exits_silently_on_broken_pipe(run_command):
    run_command("classifier train train.txt -o m.nf")
    predict = f"'{sys.executable}' -m nearfield classifier predict m.nf"
    command = f"yes t3w1 | head -n 2000000 | {predict} | head -n 1"
    process = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (process.stdout, process.stderr) == ("k3\n", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("words train corpus.txt -o corpus.txt", "is an input"),
        ("words train corpus.txt -o out.csv", "must end in"),
        ("words train missing.txt -o out.nf", "missing.txt: No such file"),
        ("words train corpus.txt -o out.nf --encoding klingon", "not an encoding"),
        ("words train corpus.txt -o out.nf --learning-rate 1000", "learning_rate=1000"),
        ("words similar corpus.txt word", "not in a known format"),
        ("words similar v.txt word", "'word' is not in the vocabulary"),
        ("classifier train corpus.txt -o out.nf", "line 1 has no label"),
        ("classifier train train.txt -o out.bin", "'whitespace'"),
        ("classifier predict v.txt corpus.txt", "not a classifier"),
    ],
)
def test_invalid_input_produces_one_line_error(run_command, capsys, arguments, message):
    Path("v.txt").write_text("a 1\nb 2\n")
    assert main([*arguments.split(), "-q"]) == 1
    stdout, stderr = capsys.readouterr()
    assert (stdout, stderr.count("\n")) == ("", 1)
    assert message in stderr
    assert not list(Path().glob("out.*"))


def test_predict_preserves_words_joined_to_label_by_no_break_space(run_command):
    TextClassifier(random_state=0).fit(["win cash", "lunch"], ["spam", "to\xa0win"]).save("m.nf")
    lines = ["__label__x\xa0win\u202fcash", "win cash", "__label__to\xa0win lunch", "lunch"]
    Path("new.txt").write_text("\n".join(lines), "utf-8")
    joined_output, plain_output, known_label_output, unlabeled_output = run_command(
        "classifier predict m.nf new.txt --probabilities"
    )
    assert (joined_output, known_label_output) == (plain_output, unlabeled_output)
