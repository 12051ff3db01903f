#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "model/fact.hpp"

namespace gpudoctor {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// Why the system call that just failed gave no value.
inline Origin absent_from_errno(const std::string& source) {
  const int error = errno;
  if (error == ENOENT || error == ENOTDIR) return absent(Absence::not_present, source);
  const bool denied = error == EACCES || error == EPERM;
  return absent(denied ? Absence::no_permission : Absence::failed, source, std::strerror(error));
}

}  // namespace gpudoctor
