#include "bindings/structures/container.hpp"
#include "structures/traversal.hpp"

namespace nearfield::bindings {
namespace {

// A node is the root of its subtree. Its children are immutable after set_children().
class Node {
  using Type = NativeType<Node>;

 public:
  void set_children(py::object left, py::object right) {
    if (has_fixed_shape_ || parent_)
      throw py::value_error("left and right cannot be set on an initialized BinaryTree");
    const py::object self = Type::get_owner(*this);
    for (const py::handle child : {left, right}) {
      if (child.is_none()) continue;
      if (!Type::is_instance(child))
        throw py::type_error(std::string("left and right must be BinaryTree or None; got ") +
                             Py_TYPE(child.ptr())->tp_name);
      if (Type::unwrap(child).parent_ || child.is(self) || left.is(right)) {
        throw py::value_error("left or right already belongs to a tree; pass a copy");
      }
    }
    has_fixed_shape_ = true;
    for (const int side : {0, 1}) {
      const py::object& child = side == 0 ? left : right;
      if (child.is_none()) continue;
      children_[side] = child;
      Type::unwrap(child).parent_ = self;
      size_ += Type::unwrap(child).size_;
      height_ = std::max(height_, Type::unwrap(child).height_ + 1);
    }
  }

  py::object left() { return null_to_none(children_[0]); }
  py::object right() { return null_to_none(children_[1]); }
  py::object parent() { return null_to_none(parent_); }
  size_t size() { return size_; }
  size_t height() { return height_; }

  py::object collect_nodes(Py_ssize_t order) {
    std::vector<py::object> nodes;
    structures::traverse(
        Type::get_owner(*this).ptr(), static_cast<structures::TraversalOrder>(order),
        [](PyObject* node, int side) { return Type::unwrap(node).children_[side].ptr(); },
        [&](PyObject* node) { nodes.push_back(py::reinterpret_borrow<py::object>(node)); });
    return py::cast(nodes);
  }

  void traverse(Visitor& visit) const { visit(children_[0]), visit(children_[1]), visit(parent_); }

  void clear() {
    const py::object released[] = {std::move(children_[0]), std::move(children_[1]),
                                   std::move(parent_)};
  }

 private:
  static py::object null_to_none(const py::object& node) { return node ? node : py::none(); }

  py::object children_[2], parent_;
  size_t size_ = 1, height_ = 1;
  bool has_fixed_shape_ = false;
};

}  // namespace

void bind_binary_tree(py::module_& module) {
  NativeType<Node>()
      .property<&Node::left>("left", "The left subtree, or None.")
      .property<&Node::right>("right", "The right subtree, or None.")
      .property<&Node::parent>("parent", "The parent node, or None for the root.")
      .property<&Node::height>("height", "The number of levels: 1 for a leaf.")
      .method<&Node::size>("_size")
      .method<&Node::set_children>("_set_children")
      .method<&Node::collect_nodes>("_collect_nodes")
      .add_to(module, "nearfield._core.BinaryTree");
}

}  // namespace nearfield::bindings
