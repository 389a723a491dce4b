from io import BytesIO
from xml.dom import minidom

import numpy as np
import pandas as pd
import pytest
from matplotlib import colormaps, pyplot, rc_context
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from nearfield.plot import dendrogram, scatter


def draw_scatter(color, **options):
    """Row i is drawn at x = i."""
    points = np.arange(len(color))[:, None] * [1, 2]
    return scatter(points, color, ax=Figure().add_subplot(), **options)


def get_row_colors(ax):
    (markers,) = ax.collections
    return [
        to_hex(rgba) for rgba in markers.get_facecolors()[markers.get_offsets()[:, 0].argsort()]
    ]


def get_legend_colors(ax):
    entries = zip(ax.get_legend().get_texts(), ax.get_legend().legend_handles, strict=True)
    return {text.get_text(): to_hex(handle.get_color()) for text, handle in entries}


@pytest.mark.parametrize(
    ("color", "names", "legend_indices"),
    [
        (["b", "a", "b"], ["a", "b"], [1, 0, 1]),
        (["t10", "t2", None], ["t2", "t10", "(missing)"], [1, 0, 2]),
        ([10, 2, np.nan], ["2", "10", "(missing)"], [1, 0, 2]),
        ([True, False], ["False", "True"], [1, 0]),
        ([None, None], ["(missing)"], [0, 0]),
        (["a", 1], ["1", "a"], [1, 0]),
        (pd.Series([2, None, 1], [9, 8, 7], "Int64"), ["1", "2", "(missing)"], [1, 2, 0]),
        (pd.Categorical(["high", "low"], ["low", "high"]), ["low", "high"], [1, 0]),
        (["x" * 50, "a\x00\nb"], ["a b", "x" * 39 + "…"], [1, 0]),
    ],
)
def test_row_color_matches_legend_entry(color, names, legend_indices):
    ax = draw_scatter(color)
    entries = get_legend_colors(ax)
    assert list(entries) == names
    assert len(set(entries.values())) == len(names)
    assert get_row_colors(ax) == [entries[names[entry]] for entry in legend_indices]


def test_rare_categories_share_a_color():
    ax = draw_scatter(["a", "b", None] + [f"k{i}" for i in range(20)] * 2)
    entries = get_legend_colors(ax)
    assert len(set(entries.values())) == 22
    assert get_row_colors(ax)[:3] == [entries["(2 more)"]] * 2 + [entries["(missing)"]]


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_numbers_get_a_color_bar(missing):
    ax = draw_scatter([0.5, missing, 2.5, 1.5], color_title="mass")
    low, high, middle = map(to_hex, colormaps["viridis"]([0.0, 1.0, 0.5]))
    assert get_row_colors(ax) == [low, get_legend_colors(ax)["(missing)"], high, middle]
    bar = ax.figure.axes[1]
    assert (bar.get_ylim(), bar.get_ylabel()) == ((0.5, 2.5), "mass")


@pytest.mark.parametrize("values", [[r"$\bad$", "_x"], [0.5, 1.5]])
def test_text_is_not_parsed_as_tex(values):
    ax = draw_scatter(pd.Series(values, name=r"$\worse$"), title=r"$\worst$")
    ax.figure.savefig(BytesIO())  # raises if any of them is parsed
    if isinstance(values[0], str):
        assert list(get_legend_colors(ax)) == values
        assert ax.get_legend().get_title().get_text() == r"$\worse$"


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("character", ["\x00", "\x1b", "\x0b", "\ud800", "\ufffe", "\uffff"])
def test_svg_is_well_formed_with_invalid_xml_characters(character):
    """Titles, legend entries, legend and color bar titles, and leaf labels are sanitized."""
    figure = Figure()
    left, middle, right = figure.subplots(1, 3)
    texts = [f"text{index}{character}end" for index in range(5)]
    categories = pd.Series([texts[0].replace("\ud800", " "), "b"], dtype=object)
    scatter(np.eye(2), categories, ax=left, title=texts[1], color_title=texts[2])
    scatter(np.eye(2), pd.Series([0.5, 1.5], name=texts[3]), ax=middle)
    dendrogram([[0, 1, 1.0, 2]], [texts[4], "b"], ax=right)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(buffer := BytesIO(), format="svg")
    nodes = minidom.parseString(buffer.getvalue()).getElementsByTagName("text")
    assert {f"text{index} end" for index in range(5)} <= {node.firstChild.data for node in nodes}


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_new_figure_contains_every_point(dimensions):
    pyplot.switch_backend("agg")
    points = np.random.default_rng(0).normal(size=(30, dimensions))
    ax = scatter(points)
    pyplot.close(ax.figure)
    assert (ax.name == "3d") == (dimensions == 3)
    drawn = ax.collections[0].get_offsets()[:, :dimensions]
    assert sorted(drawn.tolist()) == sorted(points[:, :2].tolist())


@pytest.mark.parametrize(
    ("points", "color", "cause"),
    [
        (np.zeros((2, 4)), None, "1 to 3 columns"),
        (np.zeros((2, 3)), None, "projection='3d'"),
        ([[0, 0], [0, np.nan]], None, "row 1 of embedding"),
        (np.zeros((2, 2)), ["a"], "a value for each of 2 rows"),
    ],
)
def test_invalid_arguments_raise(points, color, cause):
    with pytest.raises(ValueError, match=cause):
        scatter(points, color, ax=Figure().add_subplot())
