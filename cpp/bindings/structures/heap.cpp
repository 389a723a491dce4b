#include "bindings/structures/container.hpp"
#include "bindings/structures/ordered.hpp"
#include "structures/min_heap.hpp"

namespace nearfield::bindings {
namespace {

// The last known index of a tracked item. Valid only if the item at that index refers to this
// entry.
struct Entry {
  size_t index = 0;

  void traverse(Visitor&) const {}
  void clear() {}
};

struct Item {
  OrderedKey key;
  py::object entry{};  // null unless the item is tracked

  bool operator<(const Item& other) const { return key < other.key; }
};

struct UpdateEntry {
  void operator()(const Item& item, size_t index) const {
    if (item.entry) NativeType<Entry>::unwrap(item.entry).index = index;
  }
};

class Heap : public Container {
 public:
  size_t size() { return heap_.size(); }
  py::object peek() { return heap_[normalize_index(0, size())].key.to_object(); }
  py::object pop() { return remove_at(0); }

  void push(py::object item) { push_item({OrderedKey(item)}); }

  py::object track(py::object item) {
    py::object entry = NativeType<Entry>::create();
    push_item({OrderedKey(item), entry});
    return entry;
  }

  py::object remove_at(Py_ssize_t index) {
    const size_t heap_index = normalize_index(index, size());
    return mutate([&] { return heap_.remove(heap_index); }).key.to_object();
  }

  py::object remove(py::object target) { return remove_at(require_index(target)); }

  void update(py::object target, py::object item) {
    OrderedKey key(item);
    const size_t index = require_index(target);
    mutate([&] { return heap_.replace(index, {std::move(key), heap_[index].entry}); });
  }

  void extend(py::object iterable) {
    const py::tuple items = steal_or_throw(PySequence_Tuple(iterable.ptr()));
    push_items(items.size(), [&](size_t i) { return OrderedKey(items[i]); });
  }

  void extend_from_numbers(py::object array, bool is_integer) {
    const NumPy<double> numbers(array);
    push_items(numbers.size(), [&](size_t i) { return OrderedKey(numbers.data()[i], is_integer); });
  }

  py::object export_numbers() {
    const Item* cursor = heap_.begin();
    if (std::any_of(cursor, cursor + size(), [](const Item& item) { return bool(item.entry); }))
      return py::none();
    return OrderedKey::to_array(size(), [&]() -> const OrderedKey& { return cursor++->key; });
  }

  bool contains(py::object target) { return find(target) < size(); }

  py::object iterate() {
    return Iterator::create(
        *this, size(), [cursor = heap_.begin()]() mutable { return cursor++->key.to_object(); });
  }

  void traverse(Visitor& visit) const {
    for (size_t i = 0; i < heap_.size(); ++i)
      visit(heap_[i].key.owned_object()), visit(heap_[i].entry);
  }

  void clear() {
    begin_mutation();
    Items().swap(heap_);
  }

 private:
  using Items = structures::MinHeap<Item, std::less<Item>, UpdateEntry>;

  // Invalidates iterators last, because a comparison may have created one.
  template <class Mutation>
  Item mutate(const Mutation& apply) {
    check_mutable();
    const ComparisonGuard guard(*this);
    Item removed = apply();
    invalidate_iterators();
    return removed;
  }

  void push_item(Item item) {
    mutate([&] { return heap_.push(std::move(item)), Item{}; });
  }

  template <class GetKey>
  void push_items(size_t item_count, const GetKey& get_key) {
    structures::ArrayList<Item> items;
    items.reserve(item_count);
    for (size_t i = 0; i < item_count; ++i) items.push_back({get_key(i)});
    if (size() == 0) {
      mutate([&] { return Items(std::move(items)).swap(heap_), Item{}; });
    } else {
      for (size_t i = 0; i < item_count; ++i) push_item(std::move(items[i]));
    }
  }

  // Returns the index of the entry `target` or of the first item equal to it, or size() if absent.
  size_t find(py::handle target) {
    if (NativeType<Entry>::is_instance(target)) {
      const size_t index = NativeType<Entry>::unwrap(target).index;
      return index < size() && heap_[index].entry.is(target) ? index : size();
    }
    const ComparisonGuard guard(*this);
    size_t index = 0;
    while (index < size() && !compare(heap_[index].key.to_object(), target, Py_EQ)) ++index;
    return index;
  }

  size_t require_index(py::handle target) {
    const size_t index = find(target);
    if (index == size()) throw py::value_error("target is not in the heap");
    return index;
  }

  Items heap_;
};

constexpr char kPushDoc[] = R"(push($self, item, /)
--

Add an item.

Parameters
----------
item : object
    The item to add.)";

constexpr char kPopDoc[] = R"(pop($self, /)
--

Remove and return the smallest item.

Returns
-------
object
    The removed item.

Raises
------
IndexError
    If the heap is empty.)";

constexpr char kPeekDoc[] = R"(peek($self, /)
--

Return the smallest item without removing it.

Returns
-------
object
    The smallest item.

Raises
------
IndexError
    If the heap is empty.)";

constexpr char kTrackDoc[] = R"(track($self, item, /)
--

Add an item and return a handle to it.

Parameters
----------
item : object
    The item to add.

Returns
-------
HeapEntry
    A handle for `remove` and `update`.)";

constexpr char kRemoveDoc[] = R"(remove($self, target, /)
--

Remove and return an item.

Parameters
----------
target : HeapEntry or object
    An entry from `track`, located in constant time, or an item, whose first equal is located by
    linear search.

Returns
-------
object
    The removed item.

Raises
------
ValueError
    If `target` is not in the heap.)";

constexpr char kRemoveAtDoc[] = R"(remove_at($self, index, /)
--

Remove and return the item at an index of the heap's array.

Parameters
----------
index : int
    The index in iteration order. Negative values count from the end.

Returns
-------
object
    The removed item.)";

constexpr char kUpdateDoc[] = R"(update($self, target, item, /)
--

Replace an item and restore the heap order.

Parameters
----------
target : HeapEntry or object
    An entry from `track`, located in constant time, or an item, whose first equal is located by
    linear search.
item : object
    The replacement.

Raises
------
ValueError
    If `target` is not in the heap.)";

constexpr char kExtendDoc[] = R"(extend($self, items, /)
--

Add several items, in linear time if the heap is empty.

Parameters
----------
items : iterable
    The items to add.)";

}  // namespace

void bind_heap(py::module_& module) {
  NativeType<Entry>().add_to(module, "nearfield._core.HeapEntry");
  NativeType<Heap>()
      .add_collection_slots()
      .method<&Heap::push>("push", kPushDoc)
      .method<&Heap::pop>("pop", kPopDoc)
      .method<&Heap::peek>("peek", kPeekDoc)
      .method<&Heap::track>("track", kTrackDoc)
      .method<&Heap::remove>("remove", kRemoveDoc)
      .method<&Heap::remove_at>("remove_at", kRemoveAtDoc)
      .method<&Heap::update>("update", kUpdateDoc)
      .method<&Heap::extend>("extend", kExtendDoc)
      .method<&Heap::clear>("clear", "clear($self, /)\n--\n\nRemove all items.")
      .method<&Heap::extend_from_numbers>("_extend_from_numbers")
      .method<&Heap::export_numbers>("_export_numbers")
      .add_to(module, "nearfield._core.MinHeap");
}

}  // namespace nearfield::bindings
