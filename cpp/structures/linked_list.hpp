// A singly linked list with head and tail pointers.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

namespace nearfield::structures {

template <class T>
class LinkedList {
  struct Node {
    T item;
    Node* next;
  };

 public:
  struct Cursor {
    const Node* node;

    const T& operator*() const { return node->item; }
    void operator++() { node = node->next; }
  };

  LinkedList() = default;
  LinkedList(LinkedList&& other) noexcept
      : head_(std::exchange(other.head_, nullptr)),
        tail_(std::exchange(other.tail_, nullptr)),
        size_(std::exchange(other.size_, 0)) {}
  ~LinkedList() {
    while (head_) delete std::exchange(head_, head_->next);
  }

  std::size_t size() const { return size_; }
  T& operator[](std::size_t index) { return get_node(index)->item; }
  Cursor begin() const { return {head_}; }

  void push_back(T item) { insert(size_, std::move(item)); }

  // `index` may equal size(). Insertion at either end takes constant time.
  void insert(std::size_t index, T item) {
    Node*& link = index == 0 ? head_ : get_node(index - 1)->next;
    link = new Node{std::move(item), link};
    if (index == size_++) tail_ = link;
  }

  T remove(std::size_t index) {
    Node* const previous = index == 0 ? nullptr : get_node(index - 1);
    Node*& link = previous ? previous->next : head_;
    const std::unique_ptr<Node> node(std::exchange(link, link->next));
    if (index == --size_) tail_ = previous;
    return std::move(node->item);
  }

 private:
  Node* get_node(std::size_t index) const {
    if (index == size_ - 1) return tail_;
    Node* node = head_;
    while (index-- > 0) node = node->next;
    return node;
  }

  Node *head_ = nullptr, *tail_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace nearfield::structures
