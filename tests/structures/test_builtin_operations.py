import pytest

from nearfield.structures import ArrayList, BinarySearchTree, LinkedList


@pytest.mark.parametrize("list_type", [ArrayList, LinkedList])
@pytest.mark.parametrize("index", [2, -1, slice(1, 4), slice(None, None, -2), slice(9, 3)])
def test_deletion_and_concatenation_match_list(list_type, index):
    actual, expected = list_type(range(7)), list(range(7))
    del actual[index], expected[index]
    assert actual + list_type("ab") == list_type([*expected, "a", "b"])


def test_reversed_views_match_dict():
    expected = {1: "c", 4: "a", 9: "b"}
    actual = BinarySearchTree(expected)
    assert list(reversed(actual.items())) == list(reversed(expected.items()))
    assert list(reversed(actual.values())) == list(reversed(expected.values()))
