#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace locbayes {

/// A view of contiguous values that it does not own, as std::span is in C++20.
template <class T>
class Span {
 public:
  Span() = default;
  Span(T* data, std::size_t size) : data_(data), size_(size) {}

  /// Views anything with data() and size(): std::vector, std::array, an Eigen vector.
  template <class Container, class = std::enable_if_t<std::is_convertible_v<
                                 decltype(std::declval<Container&>().data()), T*>>>
  Span(Container&& values)  // NOLINT(bugprone-forwarding-reference-overload)
      : data_(values.data()), size_(static_cast<std::size_t>(values.size())) {}

  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  T& front() const { return data_[0]; }
  T& back() const { return data_[size_ - 1]; }
  T& operator[](std::size_t index) const { return data_[index]; }
  Span subspan(std::size_t first, std::size_t count) const { return {data_ + first, count}; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

using Values = Span<const double>;

}  // namespace locbayes
