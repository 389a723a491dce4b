"""`nearfield words`."""

from argparse import Namespace
from pathlib import Path

from .._files import check_output_path, get_content_suffix
from .._logging import log_info
from ..text import Word2Vec, WordVectors
from ..text._evaluation import is_analogy_file
from ..text._vectors import FORMATS
from ._training import apply_training_options


def _check_output_paths(paths: list[Path], input_paths: list[Path | None]) -> None:
    for path in paths:
        if get_content_suffix(path) not in (".nf", *FORMATS):
            raise ValueError(f"cannot write {path}: its name must end in .nf, .txt, .vec or .bin")
        check_output_path(path, input_paths)


def run_train(options: Namespace) -> None:
    _check_output_paths(options.output, [options.corpus, options.initial_model])
    model = Word2Vec.load(options.initial_model) if options.initial_model else Word2Vec()
    apply_training_options(model, options)
    vectors = model.partial_fit(options.corpus, encoding=options.encoding or "utf-8").vectors_
    log_info(
        not options.quiet,
        f"{len(vectors):,} words; the last epoch's loss is {model.losses_[-1]:.3f}",
    )
    for path in options.output:
        if get_content_suffix(path) in FORMATS:
            vectors.save(path, n_jobs=options.jobs)
        else:
            model.save(path)
        log_info(not options.quiet, f"wrote {path}")


def run_similar(options: Namespace) -> None:
    vectors = WordVectors.load(options.vectors, n_jobs=options.jobs)
    try:
        results = [
            (query, vectors.most_similar([query, *options.plus], options.minus, options.k))
            for query in options.words
        ]
    except KeyError as error:
        raise ValueError(error.args[0]) from None
    for query, neighbors in results:
        for word, cosine in neighbors:
            print(f"{query}\t{word}\t{cosine:.4f}")


def run_evaluate(options: Namespace) -> None:
    has_analogies = {path: is_analogy_file(path) for path in options.tests}
    vectors = WordVectors.load(options.vectors, n_jobs=options.jobs)
    for path, is_analogies in has_analogies.items():
        if is_analogies:
            accuracy, question_count, skipped_count, _ = vectors.evaluate_analogies(
                path, options.limit
            )
            score = f"accuracy {accuracy:.3f} on {question_count:,} questions"
        else:
            spearman, _, pair_count, skipped_count = vectors.evaluate_similarity(
                path, options.limit
            )
            score = f"Spearman {spearman:.3f} on {pair_count:,} pairs"
        print(f"{path.name}: {score}; {skipped_count:,} more have unknown words")


def run_convert(options: Namespace) -> None:
    _check_output_paths(options.output, [options.vectors])
    vectors = WordVectors.load(options.vectors, limit=options.limit, n_jobs=options.jobs)
    for path in options.output:
        vectors.save(path, n_jobs=options.jobs)
        log_info(
            not options.quiet,
            f"wrote {len(vectors):,} words of size {vectors.vector_size} to {path}",
        )
