"""Labels use installed fonts that have their glyphs."""

from io import BytesIO

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import linkage

from nearfield.plot import _fonts, dendrogram, scatter

# Private-use characters, which no other font is likely to have.
FIRST, SECOND = "\U0010ab01", "\U0010ab02"
FAMILIES = {FIRST: "Nearfield First", SECOND: "Nearfield Second"}
POINTS = [[0, 0], [1, 1]]

pytestmark = pytest.mark.filterwarnings("error:Glyph")


def write_font(path, family, character):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 800))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(character): "triangle"})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": family, "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


@pytest.fixture(scope="module", autouse=True)
def install_fonts(tmp_path_factory):
    """Simulate fonts, one of them corrupt, that were installed after matplotlib wrote its cache."""
    directory = tmp_path_factory.mktemp("fonts")
    paths = [write_font(directory / f"{name}.ttf", name, key) for key, name in FAMILIES.items()]
    (corrupt_path := directory / "corrupt.ttf").write_bytes(b"not a font")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(font_manager, "findSystemFonts", lambda: [*paths, str(corrupt_path)])
        patch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
        _fonts._register_new_fonts.cache_clear()
        yield
    _fonts._register_new_fonts.cache_clear()


@pytest.mark.parametrize("color", [[f"a {FIRST}", SECOND], [0.5, 1.5]])
def test_scatter_draws_labels_with_fallback_fonts(color):
    figure = Figure()
    scatter(POINTS, color, ax=figure.add_subplot(), title=FIRST, color_title=SECOND)
    figure.savefig(BytesIO(), format="png")  # a missing glyph raises
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(buffer := BytesIO(), format="svg")
    assert all(family.encode() in buffer.getvalue() for family in FAMILIES.values())


def test_dendrogram_labels_use_fallback_fonts():
    ax = dendrogram(linkage([[0], [1]]), labels=[FIRST, FIRST], ax=Figure().add_subplot())
    assert ax.get_xticklabels()[0].get_fontfamily() == ["sans-serif", FAMILIES[FIRST]]


def test_labels_that_the_default_font_covers_keep_it():
    ax = scatter(POINTS, ["café", FIRST], ax=Figure().add_subplot())
    families = {text.get_text(): text.get_fontfamily() for text in ax.get_legend().get_texts()}
    assert families["café"] == ["sans-serif"]
