import heapq
import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearfield.structures import BinarySearchTree, BinaryTree, HuffmanTree, parse_tree

NESTED_TUPLES = st.recursive(
    st.none(), lambda subtrees: st.tuples(st.integers(), subtrees, subtrees), max_leaves=30
)


def build_tree(nested):
    return nested and BinaryTree(nested[0], build_tree(nested[1]), build_tree(nested[2]))


def traverse_recursively(nested, root_position):
    """Return the values, with each root at `root_position` (0, 1 or 2) among its subtrees."""
    if nested is None:
        return []
    parts = [
        traverse_recursively(nested[1], root_position),
        traverse_recursively(nested[2], root_position),
    ]
    parts.insert(root_position, [nested[0]])
    return [value for part in parts for value in part]


@given(NESTED_TUPLES.filter(bool))
def test_traversals_match_reference(nested):
    tree = pickle.loads(pickle.dumps(build_tree(nested)))
    orders = [list(tree.preorder()), list(tree.inorder()), list(tree.postorder())]
    assert orders == [traverse_recursively(nested, root_position) for root_position in range(3)]
    levels = [[nested]]
    while next_level := [child for node in levels[-1] for child in node[1:] if child]:
        levels.append(next_level)
    assert list(tree.level_order()) == [node[0] for level in levels for node in level]
    assert (tree.height, len(tree), tree) == (len(levels), len(orders[0]), build_tree(nested))


def test_binary_tree_links_relatives_and_rejects_shared_subtrees():
    left, right = BinaryTree("l"), BinaryTree("r")
    root = BinaryTree("root", left, right)
    assert (left.parent, root.parent, root.sibling) == (root, None, None)
    assert left.sibling is right
    assert "r" in root
    for subtrees in [(left,), (root, root)]:
        with pytest.raises(ValueError, match="already belongs"):
            BinaryTree(0, *subtrees)
    with pytest.raises(ValueError, match="cannot be set on an initialized"):
        left.__init__(0, root)


def test_unbalanced_search_tree_shape_follows_insertion_order():
    tree = BinarySearchTree(dict.fromkeys([37, 24, 42, 7, 32, 40, 120, 2]), balanced=False)
    assert list(tree.to_binary_tree().preorder()) == [37, 24, 7, 2, 32, 42, 40, 120]
    del tree[37]
    assert str(tree.copy()).splitlines() == [
        "40",
        "├── 24",
        "│   ├── 7",
        "│   │   ├── 2",
        "│   │   └── ·",
        "│   └── 32",
        "└── 42",
        "    ├── ·",
        "    └── 120",
    ]


@pytest.mark.parametrize("order", ["ascending", "zigzag", "random"])
def test_search_tree_nodes_remain_weight_balanced(order):
    keys = {
        "ascending": np.arange(3000),
        "zigzag": np.arange(3000, 0, -1) * np.resize([1, -1], 3000),
        "random": np.random.default_rng(0).permutation(3000),
    }[order].tolist()
    tree = BinarySearchTree(zip(keys, keys, strict=True))
    for key in keys[:1000] + keys[2000::2]:
        del tree[key]
    nodes = [tree.to_binary_tree()]
    for node in nodes:
        weights = [1 + len(child or ()) for child in (node.left, node.right)]
        assert max(weights) <= 3 * min(weights)
        nodes.extend(filter(None, (node.left, node.right)))
    assert len(nodes) == 1500


def test_parse_tree_accepts_strings_and_token_lists():
    tokens = "1 [ 2 [ 3 4 5 ] 6 [ 7 8 [ 9 ] 10 [ 11 12 ] ] 13 ]"
    tree = parse_tree(tokens)
    assert repr(tree) == "1(2(3, 4, 5), 6(7, 8(9), 10(11, 12)), 13)"
    assert (tree.height, len(tree), tree) == (4, 13, parse_tree(tokens.split()))
    assert str(parse_tree([1, "[", 2, "[", 3, "]", 4, "]"])) == "1\n├── 2\n│   └── 3\n└── 4"


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        ("", "must not be empty"),
        ("[ 1 ]", "token 1"),
        ("1 ]", "token 2"),
        ("1 2", "second root"),
        ("1 [ 2", "unclosed"),
        ("1[2][3]", "token 5"),
    ],
)
def test_parse_tree_rejects_malformed_tokens(tokens, message):
    with pytest.raises(ValueError, match=message):
        parse_tree(tokens)


@given(st.lists(st.integers(0, 50), min_size=2, max_size=60).filter(any), st.data())
def test_huffman_codes_are_optimal_prefix_free_and_reversible(weights, data):
    tree, forest, expected_length = HuffmanTree(weights), sorted(weights), 0
    while len(forest) > 1:
        expected_length += (merged := heapq.heappop(forest) + heapq.heappop(forest))
        heapq.heappush(forest, merged)
    assert tree.weighted_path_length == expected_length
    codes = sorted(tree.codes.values())
    assert not any(next_code.startswith(code) for code, next_code in pairwise(codes))

    symbols = data.draw(st.lists(st.integers(0, len(weights) - 1)))
    bits = "".join(map(tree.code, symbols)) + "1"
    message = tree.encode(np.array(symbols, int))
    assert message == tree.encode(symbols) == np.packbits(list(map(int, bits))).tobytes()
    assert tree.decode(message).tolist() == symbols


@given(st.lists(st.integers(1, 6), min_size=2, max_size=30))
def test_huffman_tie_breaking_matches_word2vec_and_fasttext(counts):
    """Compare with their two-queue algorithm: leaves by ascending count, internal nodes by age."""
    counts, symbol_count = sorted(counts, reverse=True), len(counts)
    tree, weights, parents = HuffmanTree(counts), [*counts, np.inf], {}
    leaf, internal = symbol_count - 1, symbol_count
    for node in range(symbol_count, 2 * symbol_count - 1):
        total = 0
        for bit in "01":
            if leaf >= 0 and weights[leaf] < weights[internal]:
                selected, leaf = leaf, leaf - 1
            else:
                selected, internal = internal, internal + 1
            parents[selected] = (node, bit)
            total += weights[selected]
        weights.insert(node, total)
    for symbol in range(symbol_count):
        node, code, path = symbol, "", []
        while node in parents:
            node, bit = parents[node]
            code, path = bit + code, [node - symbol_count, *path]
        assert (tree.code(symbol), tree.path(symbol)) == (code, path)


@pytest.mark.parametrize(
    "data",
    [
        b"\x00\xffbanana",
        "naïve 🙂 \ud800",
        "aaaa",
        [None, "a", (1, 2), "a", 2.5],
        [3, 1, 3],
        np.array([-5, 2**62, -5]),
        np.float32([0.1, 7]),
        np.array(["ab", "c"]),
    ],
    ids=repr,
)
def test_huffman_round_trip_preserves_values_and_type(data):
    tree = pickle.loads(pickle.dumps(HuffmanTree.from_data(data)))
    decoded = tree.decode(tree.encode(data))
    assert list(decoded) == list(data)
    assert isinstance(data, np.ndarray) or type(decoded) is type(data)
    assert len(tree.decode(tree.encode(data[:0]))) == 0
    assert data[0] in tree


def test_huffman_supports_single_symbol_and_codes_over_64_bits():
    assert HuffmanTree({"a": 3}).codes == {"a": "0"}
    tree = HuffmanTree(2.0 ** np.arange(100))
    symbols = np.random.default_rng(0).integers(0, 100, 2000)
    assert tree.code_lengths.max() == 99
    np.testing.assert_array_equal(tree.decode(tree.encode(symbols)), symbols)


def test_huffman_rejects_invalid_symbols_messages_and_weights():
    tree = HuffmanTree.from_data("aaaabbc")
    for data in ("abz", "ab🙂", ["a", "z"], b"a"):
        with pytest.raises(KeyError):
            tree.encode(data)
    for message in (b"", b"\x00", bytes([0b01000000])):
        with pytest.raises(ValueError, match="truncated"):
            tree.decode(message)
    with pytest.raises(ValueError, match="truncated"):
        HuffmanTree([1]).decode(b"\xc0")
    for weights in ([], [1, -1], [np.nan]):
        with pytest.raises(ValueError, match="weights"):
            HuffmanTree(weights)


@pytest.mark.parametrize("make_key", [float, "key {}".format], ids=["numbers", "strings"])
def test_search_tree_lookup_is_correct_with_stale_cache(make_key):
    rng, tree, model = np.random.default_rng(0), BinarySearchTree(), {}
    for step, (action, number) in enumerate(rng.integers((20, 300), size=(30_000, 2)).tolist()):
        key = make_key(number)
        if action == 0:
            tree[key] = model[key] = step
        elif action == 1:
            assert tree.pop(key, None) == model.pop(key, None)
        assert tree.get(key) == model.get(key)
