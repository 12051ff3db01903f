#include "probes/logs/scan/text_stream.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpudoctor {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t block_size = std::size_t{64} << 10;
// Real logs shrink about tenfold. One that is both this large and this much smaller when packed is a bomb.
constexpr std::uint64_t bomb_size = std::uint64_t{2} << 30;
constexpr std::uint64_t bomb_ratio = 100;

class Gunzip {
 public:
  Gunzip(ByteReader source, std::string head, std::string name)
      : source_(std::move(source)), packed_(std::move(head)), name_(std::move(name)) {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
    offer(packed_.size());
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&stream_); }

  std::size_t read(char* buffer, std::size_t size) {
    stream_.next_out = reinterpret_cast<Bytef*>(buffer);
    stream_.avail_out = static_cast<uInt>(size);
    while (stream_.avail_out == size) {
      if (stream_.avail_in == 0) offer(source_(packed_.data(), packed_.size()));
      // Files that were joined follow one another; padding after the last is ignored, as gzip does.
      if (between_members_ && (stream_.avail_in == 0 || *stream_.next_in != 0x1F)) return 0;
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_BUF_ERROR) fail("its gzip data is truncated; pipe it through 'gzip -dc' to read what is there");
      if (status != Z_OK && status != Z_STREAM_END) fail("its gzip data is corrupt");
      between_members_ = status == Z_STREAM_END;
      if (between_members_) inflateReset(&stream_);
    }
    unpacked_bytes_ += size - stream_.avail_out;
    if (unpacked_bytes_ > bomb_size && unpacked_bytes_ / packed_bytes_ > bomb_ratio) {
      fail("its gzip data expands over 100-fold, past 2 GiB; pipe it through 'gzip -dc' if that is intended");
    }
    return size - stream_.avail_out;
  }

 private:
  void offer(std::size_t count) {
    stream_.next_in = reinterpret_cast<Bytef*>(packed_.data());
    stream_.avail_in = static_cast<uInt>(count);
    packed_bytes_ += count;
  }
  [[noreturn]] void fail(std::string_view reason) const { throw InputError(cat("cannot read ", name_, ": ", reason)); }

  ByteReader source_;
  std::string packed_;
  std::string name_;
  z_stream stream_{};
  std::uint64_t packed_bytes_ = 0;
  std::uint64_t unpacked_bytes_ = 0;
  bool between_members_ = false;
};

std::string_view binary_format(std::string_view head) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 10> formats{{
      {"\x89PNG", "an image; paste the text that it shows"},
      {"\xFF\xD8\xFF", "an image; paste the text that it shows"},
      {"%PDF-", "a PDF; paste the text that it shows"},
      {"\177ELF", "a program or a library"},
      {"PK\3\4", "a zip archive or an Office document; unpack it first"},
      {"7z\xBC\xAF", "a 7-Zip archive; unpack it first"},
      {"\3757zXZ", "packed with xz; pipe it through 'xz -dc'"},
      {"\x28\xB5\x2F\xFD", "packed with zstd; pipe it through 'zstd -dc'"},
      {"BZh91AY", "packed with bzip2; pipe it through 'bzip2 -dc'"},
      {"\x1F\x8B", "gzipped twice; unpack it first"},
  }};
  for (const auto& [magic, description] : formats) {
    if (head.starts_with(magic)) return description;
  }
  return {};
}

// A log may have a hole of NULs, or the bells and backspaces of a terminal, but few other control characters.
bool looks_binary(std::string_view head) {
  std::size_t strange = 0;
  std::size_t nuls = 0;
  for (const unsigned char byte : head) {
    nuls += byte == 0;
    strange += (byte > 0 && byte < '\a') || (byte > '\r' && byte < ' ' && byte != '\x1B');
  }
  return (nuls > 0 && nuls == head.size()) || (strange > 2 && strange * 30 > head.size() - nuls);
}

// The length of the escape sequence that starts the text, or npos if it goes on past the end.
std::size_t escape_length(std::string_view text) {
  constexpr std::size_t longest = 256;
  if (text.size() < 3) return std::string_view::npos;
  if (text[1] == '(' || text[1] == ')') return 3;
  if (text[1] != '[' && text[1] != ']') return 1;
  for (std::size_t i = 2; i < std::min(text.size(), longest); ++i) {
    const char c = text[i];
    if (text[1] == '[' ? c >= '@' && c <= '~' : c == '\a') return i + 1;
    if (c == '\x1B') return i + (text.substr(i).starts_with("\x1B\\") ? 2 : 0);
    if (c == '\n') return i;
  }
  return text.size() < longest ? std::string_view::npos : 2;
}

}  // namespace

TextStream::TextStream(ByteReader bytes, const std::string& name) : bytes_(std::move(bytes)) {
  fill();
  if (raw_.starts_with("\x1F\x8B")) {
    auto gunzip = std::make_shared<Gunzip>(std::move(bytes_), std::exchange(raw_, {}), name);
    bytes_ = [gunzip](char* buffer, std::size_t size) { return gunzip->read(buffer, size); };
    ended_ = false;
    fill();
  }
  if (const auto format = binary_format(raw_); !format.empty()) {
    throw InputError(cat(name, " is a binary file, not text: it is ", format));
  }
  utf16_ = utf16_decoder(raw_);
  std::string head;
  if (utf16_) Decoder{utf16_}(raw_, head);  // a copy, since these bytes are read again
  if (looks_binary(utf16_ ? head : raw_)) throw InputError(cat(name, " is a binary file, not text"));
}

bool TextStream::fill() {
  std::size_t filled = raw_.size();
  raw_.resize(std::max(filled, block_size));
  while (!ended_ && filled < raw_.size()) {
    const std::size_t got = bytes_(raw_.data() + filled, raw_.size() - filled);
    ended_ = got == 0;
    filled += got;
  }
  raw_.resize(filled);
  return filled > 0;
}

bool TextStream::read(std::string& text) {
  if (!fill()) return false;
  std::string block = std::exchange(unfinished_escape_, {});
  if (utf16_) {
    utf16_(raw_, block);
  } else {
    block += raw_;
  }
  raw_.clear();
  if (contains(block, "\0"sv)) std::erase(block, '\0');
  for (std::string_view rest = block; !rest.empty();) {
    const std::size_t escape = rest.find('\x1B');
    text += rest.substr(0, escape);
    if (escape == std::string_view::npos) break;
    rest.remove_prefix(escape);
    const std::size_t length = escape_length(rest);
    if (length == std::string_view::npos) {
      unfinished_escape_ = rest;
      break;
    }
    rest.remove_prefix(length);
  }
  return true;
}

}  // namespace gpudoctor
