#include "structures/search_tree.hpp"

#include "bindings/structures/container.hpp"
#include "bindings/structures/ordered.hpp"
#include "structures/lookup_cache.hpp"
#include "structures/traversal.hpp"

namespace nearfield::bindings {
namespace {

class SortedMap : public Container {
  using Tree = structures::SearchTree<OrderedKey, py::object>;
  using Link = Tree::Link;

 public:
  size_t size() { return tree_.size(); }
  bool balanced() { return tree_.balanced(); }
  bool contains(py::object key) { return find_cached(key) != 0; }
  py::object get(py::object key) { return tree_[require_node(find_cached(key), key)].value; }
  void set(py::object key, py::object value) { insert(OrderedKey(key), std::move(value)); }
  void erase(py::object key) { remove(require_node(find(OrderedKey(key)), key)); }

  py::object get_or_default(py::object key, py::object default_value) {
    const Link node = find_cached(key);
    return node != 0 ? tree_[node].value : default_value;
  }

  py::object pop_min() { return pop_extreme(Tree::kLeft); }
  py::object pop_max() { return pop_extreme(Tree::kRight); }

  size_t rank(py::object object, bool inclusive) {
    const OrderedKey key(object);
    const ComparisonGuard guard(*this);
    return tree_.rank(key, inclusive);
  }

  py::object select(Py_ssize_t rank) {
    return tree_[tree_.select(normalize_index(rank, size()))].key.to_object();
  }

  py::object iterate() { return iterate_range(0, static_cast<Py_ssize_t>(size()), false, kKeys); }

  // Returns an iterator over the keys, values or items with ranks in [start, stop).
  py::object iterate_range(Py_ssize_t start, Py_ssize_t stop, bool reverse, Py_ssize_t view) {
    const size_t item_count = count_between(start, stop);
    const Link first = item_count == 0 ? 0 : tree_.select(reverse ? start + item_count - 1 : start);
    return Iterator::create(*this, item_count, [this, node = first, reverse, view]() mutable {
      const Tree::Entry& entry = tree_[std::exchange(node, tree_.find_adjacent(node, !reverse))];
      return view == kKeys     ? entry.key.to_object()
             : view == kValues ? entry.value
                               : make_item(entry);
    });
  }

  py::object export_numbers(Py_ssize_t start, Py_ssize_t stop) {
    const size_t item_count = count_between(start, stop);
    Link node = item_count == 0 ? 0 : tree_.select(start);
    return OrderedKey::to_array(item_count, [&]() -> const OrderedKey& {
      return tree_[std::exchange(node, tree_.find_adjacent(node, Tree::kRight))].key;
    });
  }

  // `array` must be in ascending order. `values` is None or a sequence of the same length.
  void merge_numbers(py::object array, bool is_integer, py::object values) {
    const NumPy<double> keys(array);
    const auto get_entry = [&](size_t i) {
      return Tree::Entry{
          {keys.data()[i], is_integer},
          values.is_none() ? values : steal_or_throw(PySequence_GetItem(values.ptr(), i))};
    };
    if (size() == 0) {
      begin_mutation();
      cache_ = {};
      return tree_.build(keys.size(), get_entry);
    }
    for (Py_ssize_t i = 0; i < keys.size(); ++i) {
      Tree::Entry entry = get_entry(i);
      insert(std::move(entry.key), std::move(entry.value));
    }
  }

  // Returns an iterator over (key, value, has_left, has_right) of each node, in a TraversalOrder.
  py::object iterate_nodes(Py_ssize_t order) {
    std::vector<Link> links;
    structures::traverse(
        tree_.root(), static_cast<structures::TraversalOrder>(order),
        [&](Link node, int side) { return tree_.child(node, side); },
        [&](Link node) { links.push_back(node); });
    const size_t item_count = links.size();
    return Iterator::create(
        *this, item_count, [this, links = std::move(links), index = size_t{0}]() mutable {
          const Link node = links[index++];
          return py::make_tuple(tree_[node].key.to_object(), tree_[node].value,
                                tree_.child(node, 0) != 0, tree_.child(node, 1) != 0);
        });
  }

  void reset(bool balanced) {
    begin_mutation();
    cache_ = {};
    Tree(balanced).swap(tree_);
  }
  void clear() { reset(balanced()); }

  void traverse(Visitor& visit) const {
    for (Link node = 1; node < tree_.slot_count(); ++node) {
      visit(tree_[node].key.owned_object()), visit(tree_[node].value);
    }
  }

 private:
  static constexpr Py_ssize_t kKeys = 0, kValues = 1;  // any other view yields (key, value)

  static py::object make_item(const Tree::Entry& entry) {
    return py::make_tuple(entry.key.to_object(), entry.value);
  }

  size_t count_between(Py_ssize_t start, Py_ssize_t stop) {
    stop = std::min(stop, static_cast<Py_ssize_t>(size()));
    return start >= 0 && start < stop ? stop - start : 0;
  }

  Link find(const OrderedKey& key) {
    const ComparisonGuard guard(*this);
    return tree_.find(key);
  }

  // A free node has a null value, which identifies a stale cache entry.
  Link find_cached(py::handle object) {
    const OrderedKey key(object);
    const std::optional<std::uint64_t> hash = key.hash();
    const Link candidate = hash ? cache_.find_candidate(*hash) : 0;
    if (candidate != 0 && tree_[candidate].value && tree_[candidate].key.equals(key))
      return candidate;
    const Link node = find(key);
    if (hash && node != 0 && cache_.record_miss(tree_.slot_count())) rebuild_cache();
    return node;
  }

  void rebuild_cache() {
    cache_.reset(size());
    for (Link node = 1; node < tree_.slot_count(); ++node) {
      if (!tree_[node].value) continue;
      if (const auto hash = tree_[node].key.hash()) cache_.insert(*hash, node);
    }
  }

  static Link require_node(Link node, py::handle key) {
    if (node != 0) return node;
    PyErr_SetObject(PyExc_KeyError, py::make_tuple(key).ptr());
    throw py::error_already_set();
  }

  // As in a dict, replacing the value of an existing key does not invalidate iterators.
  void insert(OrderedKey key, py::object value) {
    check_mutable();
    py::object replaced;
    const ComparisonGuard guard(*this);
    replaced = tree_.insert(std::move(key), std::move(value));
    if (!replaced) invalidate_iterators();
  }

  Tree::Entry remove(Link node) {
    begin_mutation();
    return tree_.remove(node);
  }

  py::object pop_extreme(int side) {
    if (size() == 0) throw py::key_error("the tree is empty");
    return make_item(remove(tree_.find_extreme(tree_.root(), side)));
  }

  Tree tree_;
  structures::LookupCache cache_;
};

constexpr char kSelectDoc[] = R"(select($self, rank, /)
--

Return the key with a specified rank.

Parameters
----------
rank : int
    The index in sorted order: 0 is the smallest key and -1 the largest.

Returns
-------
object
    The key.

Raises
------
IndexError
    If `rank` is out of range.)";

constexpr char kPopMinDoc[] = R"(pop_min($self, /)
--

Remove and return the item with the smallest key.

Returns
-------
tuple
    The removed (key, value) pair.

Raises
------
KeyError
    If the tree is empty.)";

constexpr char kPopMaxDoc[] = R"(pop_max($self, /)
--

Remove and return the item with the largest key.

Returns
-------
tuple
    The removed (key, value) pair.

Raises
------
KeyError
    If the tree is empty.)";

}  // namespace

void bind_search_tree(py::module_& module) {
  NativeType<SortedMap>()
      .add_collection_slots()
      .add_subscript_slots()
      .property<&SortedMap::balanced>("balanced", "Whether the tree is kept weight-balanced.")
      .method<&SortedMap::select>("select", kSelectDoc)
      .method<&SortedMap::pop_min>("pop_min", kPopMinDoc)
      .method<&SortedMap::pop_max>("pop_max", kPopMaxDoc)
      .method<&SortedMap::clear>("clear", "clear($self, /)\n--\n\nRemove all items.")
      .method<&SortedMap::get_or_default>("_get_or_default")
      .method<&SortedMap::rank>("_rank")
      .method<&SortedMap::iterate_range>("_iterate_range")
      .method<&SortedMap::export_numbers>("_export_numbers")
      .method<&SortedMap::merge_numbers>("_merge_numbers")
      .method<&SortedMap::iterate_nodes>("_iterate_nodes")
      .method<&SortedMap::reset>("_reset")
      .add_to(module, "nearfield._core.BinarySearchTree");
}

}  // namespace nearfield::bindings
