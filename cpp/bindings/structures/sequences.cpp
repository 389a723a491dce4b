// Bindings of the sequence containers: lists, the stack, the queue and the circular list.
#include "bindings/structures/container.hpp"
#include "structures/array_list.hpp"
#include "structures/circular_list.hpp"
#include "structures/linked_list.hpp"
#include "structures/ring_queue.hpp"

namespace nearfield::bindings {
namespace {

constexpr char kExtendDoc[] = R"(extend($self, items, /)
--

Add several items in iteration order.

Parameters
----------
items : iterable
    The items to add.)";

constexpr char kListAppendDoc[] = R"(append($self, item, /)
--

Add an item at the end.

Parameters
----------
item : object
    The item to add.)";

constexpr char kListInsertDoc[] = R"(insert($self, index, item, /)
--

Insert an item before an index.

Parameters
----------
index : int
    Negative values count from the end. Out-of-range values select the nearest end.
item : object
    The item to add.)";

constexpr char kListPopDoc[] = R"(pop($self, index=-1, /)
--

Remove and return the item at an index.

Parameters
----------
index : int, default=-1
    Negative values count from the end.

Returns
-------
object
    The removed item.

Raises
------
IndexError
    If `index` is out of range.)";

constexpr char kListFindDoc[] = R"(find($self, item, /)
--

Return the index of the first equal item.

Parameters
----------
item : object
    The item to search for.

Returns
-------
int
    The index, or -1 if no item is equal.)";

constexpr char kListRemoveDoc[] = R"(remove($self, item, /)
--

Remove the first equal item.

Parameters
----------
item : object
    The item to search for.

Raises
------
ValueError
    If no item is equal.)";

constexpr char kStackPushDoc[] = R"(push($self, item, /)
--

Add an item at the top.

Parameters
----------
item : object
    The item to add.

Raises
------
OverflowError
    If the container is at its capacity.)";

constexpr char kStackPopDoc[] = R"(pop($self, /)
--

Remove and return the top item.

Returns
-------
object
    The most recently pushed item.

Raises
------
IndexError
    If the stack is empty.)";

constexpr char kStackTopDoc[] = R"(top($self, /)
--

Return the top item without removing it.

Returns
-------
object
    The most recently pushed item.

Raises
------
IndexError
    If the stack is empty.)";

constexpr char kQueueEnqueueDoc[] = R"(enqueue($self, item, /)
--

Add an item at the back.

Parameters
----------
item : object
    The item to add.

Raises
------
OverflowError
    If the container is at its capacity.)";

constexpr char kQueueDequeueDoc[] = R"(dequeue($self, /)
--

Remove and return the front item.

Returns
-------
object
    The earliest enqueued item.

Raises
------
IndexError
    If the queue is empty.)";

constexpr char kQueueFrontDoc[] = R"(front($self, /)
--

Return the front item without removing it.

Returns
-------
object
    The earliest enqueued item.

Raises
------
IndexError
    If the queue is empty.)";

constexpr char kCircularListAppendDoc[] = R"(append($self, item, /)
--

Insert an item before the current item.

Parameters
----------
item : object
    The item to add.)";

constexpr char kCircularListCurrentDoc[] = R"(current($self, /)
--

Return the current item.

Returns
-------
object
    The first item in iteration order.

Raises
------
IndexError
    If the list is empty.)";

constexpr char kCircularListRemoveCurrentDoc[] = R"(remove_current($self, /)
--

Remove and return the current item. The next item becomes current.

Returns
-------
object
    The removed item.

Raises
------
IndexError
    If the list is empty.)";

// Not inlined, so that building the message adds no code to the fast path of append().
[[noreturn, gnu::noinline]] void throw_capacity_error(size_t added_count, size_t size,
                                                      size_t capacity) {
  throw std::overflow_error("cannot add " + std::to_string(added_count) +
                            " item(s) to a container of size " + std::to_string(size) +
                            " with capacity=" + std::to_string(capacity));
}

template <class Self, class Items>
class Sequence : public Container {
 public:
  size_t size() { return items_.size(); }

  void append(py::object item) {
    if (size() >= capacity_) throw_capacity_error(1, size(), capacity_);
    begin_mutation();
    items_.push_back(std::move(item));
  }

  // Copies `iterable` first, so that a container can be extended with itself.
  void extend(py::object iterable) {
    const py::tuple items = steal_or_throw(PySequence_Tuple(iterable.ptr()));
    if (size() + items.size() > capacity_) throw_capacity_error(items.size(), size(), capacity_);
    for (const py::handle item : items) append(py::reinterpret_borrow<py::object>(item));
  }

  void clear() {
    begin_mutation();
    const Items released = std::move(items_);
  }

  Py_ssize_t find(py::object item) {
    const ComparisonGuard guard(*this);
    auto cursor = items_.begin();
    for (size_t index = 0; index < size(); ++index, ++cursor) {
      const py::object candidate = *cursor;
      if (compare(candidate, item, Py_EQ)) return static_cast<Py_ssize_t>(index);
    }
    return -1;
  }

  bool contains(py::object item) { return find(std::move(item)) >= 0; }

  py::object iterate() {
    return Iterator::create(static_cast<Self&>(*this), size(), [cursor = items_.begin()]() mutable {
      py::object item = *cursor;
      ++cursor;
      return item;
    });
  }

  void traverse(Visitor& visit) const {
    auto cursor = items_.begin();
    for (size_t remaining_count = items_.size(); remaining_count > 0; --remaining_count, ++cursor)
      visit(*cursor);
  }

  py::object capacity() { return capacity_ == kUnlimited ? py::none() : py::cast(capacity_); }
  void set_capacity(Py_ssize_t capacity) { capacity_ = static_cast<size_t>(capacity); }

  static NativeType<Self> define_type() {
    NativeType<Self> type;
    type.add_collection_slots()
        .template method<&Sequence::extend>("extend", kExtendDoc)
        .template method<&Sequence::clear>("clear", "clear($self, /)\n--\n\nRemove all items.");
    return type;
  }

  static NativeType<Self> define_bounded_type() {
    return define_type()
        .template method<&Sequence::set_capacity>("_set_capacity")
        .template property<&Sequence::capacity>(
            "capacity", "The maximum number of items, or None if unbounded.");
  }

 protected:
  // Returns the items. Raises IndexError if there are none.
  Items& require_items() {
    normalize_index(0, size());
    return items_;
  }

  Items& require_mutable_items() {
    require_items();
    begin_mutation();
    return items_;
  }

  Items items_;

 private:
  static constexpr size_t kUnlimited = -1;
  size_t capacity_ = kUnlimited;
};

template <class Items>
class List : public Sequence<List<Items>, Items> {
 public:
  py::object get(py::object index) {
    if (PySlice_Check(index.ptr()))
      return NativeType<List>::get_owner(*this).attr("_get_slice")(index);
    const auto signed_index = native::from_python<Py_ssize_t>(index.ptr());
    return this->items_[normalize_index(signed_index, this->size())];
  }

  void set(Py_ssize_t index, py::object item) {
    this->check_mutable();
    std::swap(this->items_[normalize_index(index, this->size())], item);
  }

  void remove(py::object item) {
    const Py_ssize_t index = this->find(std::move(item));
    if (index < 0) throw py::value_error("item is not in the list");
    pop(index);
  }

  void erase(Py_ssize_t index) { pop(index); }

  py::object pop(std::optional<Py_ssize_t> index) {
    const size_t list_index = normalize_index(index.value_or(-1), this->size());
    this->begin_mutation();
    return this->items_.remove(list_index);
  }

  void insert(Py_ssize_t index, py::object item) {
    const auto size = static_cast<Py_ssize_t>(this->size());
    this->begin_mutation();
    this->items_.insert(std::clamp<Py_ssize_t>(index < 0 ? index + size : index, 0, size),
                        std::move(item));
  }

  static void bind(py::module_& module, const char* name) {
    List::define_type()
        .add_subscript_slots()
        .template method<&List::append>("append", kListAppendDoc)
        .template method<&List::insert>("insert", kListInsertDoc)
        .template method<&List::pop>("pop", kListPopDoc)
        .template method<&List::find>("find", kListFindDoc)
        .template method<&List::remove>("remove", kListRemoveDoc)
        .add_to(module, name);
  }
};

struct Stack : Sequence<Stack, structures::ArrayList<py::object>> {
  py::object top() { return require_items().back(); }
  py::object pop() { return require_mutable_items().pop_back(); }
};

struct Queue : Sequence<Queue, structures::RingQueue<py::object>> {
  py::object front() { return require_items().front(); }
  py::object dequeue() { return require_mutable_items().pop_front(); }
};

struct CircularList : Sequence<CircularList, structures::CircularList<py::object>> {
  py::object current() { return require_items().current(); }
  py::object remove_current() { return require_mutable_items().remove_current(); }
  void advance(Py_ssize_t step_count) {
    require_mutable_items().advance(static_cast<size_t>(step_count));
  }
};

}  // namespace

void bind_sequences(py::module_& module) {
  List<structures::ArrayList<py::object>>::bind(module, "nearfield._core.ArrayList");
  List<structures::LinkedList<py::object>>::bind(module, "nearfield._core.LinkedList");
  Stack::define_bounded_type()
      .method<&Stack::append>("push", kStackPushDoc)
      .method<&Stack::pop>("pop", kStackPopDoc)
      .method<&Stack::top>("top", kStackTopDoc)
      .add_to(module, "nearfield._core.Stack");
  Queue::define_bounded_type()
      .method<&Queue::append>("enqueue", kQueueEnqueueDoc)
      .method<&Queue::dequeue>("dequeue", kQueueDequeueDoc)
      .method<&Queue::front>("front", kQueueFrontDoc)
      .add_to(module, "nearfield._core.Queue");
  CircularList::define_type()
      .method<&CircularList::append>("append", kCircularListAppendDoc)
      .method<&CircularList::current>("current", kCircularListCurrentDoc)
      .method<&CircularList::remove_current>("remove_current", kCircularListRemoveCurrentDoc)
      .method<&CircularList::advance>("_advance")
      .add_to(module, "nearfield._core.CircularList");
}

}  // namespace nearfield::bindings
