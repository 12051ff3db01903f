#include "probes/models/gguf.hpp"

#include <bit>
#include <cmath>

#include "knowledge/language_models.hpp"
#include "probes/models/files.hpp"

namespace gpudoctor {
namespace {

// Each is many times what a published model has. They keep a damaged count from deciding the time or memory taken.
constexpr std::uint64_t largest_gguf_header = std::uint64_t{128} << 20;
constexpr std::uint64_t most_gguf_keys = 8192;
constexpr std::uint64_t most_gguf_tensors = 1 << 18;
constexpr std::uint64_t longest_gguf_name = 1024;

constexpr std::uint64_t gguf_string = 8;
constexpr std::uint64_t gguf_list = 9;

// Reads forward through a buffer, since a vocabulary is hundreds of thousands of short strings.
class GgufCursor {
 public:
  explicit GgufCursor(const File& file) : file_(file), size_(file.size()) {}

  std::uint64_t position() const { return position_; }

  void require(std::uint64_t count, std::uint64_t each = 1) const {
    if (count > (largest_gguf_header - position_) / each)
      throw Malformed(cat("its header is damaged: an impossible length of ", count, " before byte ", position_));
    if (count * each > size_ - position_) throw Malformed("it is cut short inside its header; download it again");
  }

  void skip(std::uint64_t count, std::uint64_t each = 1) {
    require(count, each);
    position_ += count * each;
  }

  // Valid until the next call.
  std::string_view take(std::uint64_t count) {
    constexpr std::uint64_t chunk = 1 << 16;
    const std::uint64_t start = position_;
    skip(count);
    if (position_ > buffer_start_ + buffer_.size()) {
      buffer_ = read_exactly(file_, start, std::min(std::max(count, chunk), size_ - start));
      buffer_start_ = start;
    }
    return std::string_view(buffer_).substr(start - buffer_start_, count);
  }

  std::uint64_t number(std::size_t width) { return number_at(take(width), 0, width); }

  std::string name() {
    const std::uint64_t length = number(8);
    if (length == 0 || length > longest_gguf_name)
      throw Malformed(cat("its header is damaged: a name of ", length, " bytes at byte ", position_));
    return std::string(take(length));
  }

 private:
  const File& file_;
  std::uint64_t size_;
  std::uint64_t position_ = 0;
  std::uint64_t buffer_start_ = 0;
  std::string buffer_;
};

struct GgufScalar {
  enum class Kind { natural, integer, real };
  std::size_t width;
  Kind kind;
};

GgufScalar gguf_scalar(std::uint64_t type) {
  using Kind = GgufScalar::Kind;
  static const std::map<std::uint64_t, GgufScalar> scalars{
      {0, {1, Kind::natural}},  {1, {1, Kind::integer}},  {2, {2, Kind::natural}}, {3, {2, Kind::integer}},
      {4, {4, Kind::natural}},  {5, {4, Kind::integer}},  {6, {4, Kind::real}},    {7, {1, Kind::natural}},
      {10, {8, Kind::natural}}, {11, {8, Kind::integer}}, {12, {8, Kind::real}}};
  if (const auto scalar = lookup(scalars, type)) return *scalar;
  throw Malformed(cat("its header is damaged: a value has the unknown type ", type));
}

double read_scalar(GgufCursor& cursor, GgufScalar scalar) {
  const std::uint64_t bits = cursor.number(scalar.width);
  if (scalar.kind == GgufScalar::Kind::natural) return static_cast<double>(bits);
  if (scalar.kind == GgufScalar::Kind::real)
    return scalar.width == 8 ? std::bit_cast<double>(bits) : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  const std::size_t unused = 64 - 8 * scalar.width;
  return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
}

GgufValue read_gguf_value(GgufCursor& cursor) {
  std::uint64_t type = cursor.number(4);
  GgufValue value{.is_list = type == gguf_list};
  if (value.is_list) type = cursor.number(4);
  const std::uint64_t count = value.is_list ? cursor.number(8) : 1;
  if (type == gguf_string) {
    cursor.require(count, 8);
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::uint64_t length = cursor.number(8);
      if (value.is_list || length > longest_gguf_name) {
        cursor.skip(length);
      } else {
        value.text = cursor.take(length);
      }
    }
  } else if (const GgufScalar scalar = gguf_scalar(type); count > most_model_layers) {
    cursor.skip(count, scalar.width);
  } else {
    for (std::uint64_t i = 0; i < count; ++i) value.numbers.push_back(read_scalar(cursor, scalar));
  }
  return value;
}

struct TensorRecord {
  GgufTensor tensor;
  const TensorType* type = nullptr;  // null for a type that is newer than the table, or a fork's own
  double offset = 0;
};

TensorRecord read_tensor_record(GgufCursor& cursor) {
  constexpr double most_values = 0x1p48;
  TensorRecord record{{.name = cursor.name()}};
  const auto refuse = [&] { return Malformed(cat(shortened_name(record.tensor.name), " has an impossible shape")); };
  const std::uint64_t rank = cursor.number(4);
  if (rank > 4) throw refuse();
  double values = 1;
  for (std::uint64_t i = 0; i < rank; ++i) {
    values *= record.tensor.shape.emplace_back(static_cast<double>(cursor.number(8)));
    if (std::max(values, record.tensor.shape.back()) > most_values) throw refuse();
  }
  record.type = find_by(tensor_types(), &TensorType::id, static_cast<std::int64_t>(cursor.number(4)));
  record.offset = static_cast<double>(cursor.number(8));
  if (record.type) record.tensor.bytes = std::ceil(values / record.type->block_values) * record.type->block_bytes;
  return record;
}

// A tensor of an unknown type takes the room up to the next one.
std::vector<GgufTensor> lay_out(std::vector<TensorRecord> records, const File& file, double data_start) {
  double end = 0;
  for (const TensorRecord& record : records)
    end = std::max(end, data_start + record.offset + (record.type ? record.tensor.bytes : 1));
  require_size(file, end);
  std::ranges::stable_sort(records, {}, &TensorRecord::offset);
  std::vector<GgufTensor> tensors;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const double next = i + 1 < records.size() ? records[i + 1].offset : static_cast<double>(file.size()) - data_start;
    GgufTensor& tensor = tensors.emplace_back(std::move(records[i].tensor));
    if (!records[i].type) tensor.bytes = next - records[i].offset;
    if (tensor.bytes > next - records[i].offset)
      throw Malformed(cat("its header is damaged: ", shortened_name(tensor.name), " overlaps the next tensor"));
  }
  return tensors;
}

void read_gguf_signature(const File& file, GgufCursor& cursor) {
  refuse_failed_download(file);
  const std::string magic = file.read(0, 4);
  if (has({"lmgg", "fmgg", "tjgg"}, magic)) throw Malformed("it is in the GGML format, which GGUF has replaced");
  if (magic != "GGUF") throw Malformed("it is not a GGUF file");
  cursor.skip(4);
  const std::uint64_t version = cursor.number(4);
  if (version == 2 << 24 || version == 3 << 24) throw Malformed("it is a GGUF file for big-endian machines");
  if (version != 2 && version != 3) throw Malformed(cat("its GGUF version is ", version, ", and not 2 or 3"));
}

}  // namespace

std::optional<double> GgufHeader::count(const std::string& key) const {
  const auto found = keys.find(key);
  if (found == keys.end()) return std::nullopt;
  if (found->second.numbers.size() != 1) throw Malformed(cat(shortened_name(key), " is not a number"));
  return checked_figure(key, found->second.numbers.front());
}

GgufHeader read_gguf(const File& file) {
  GgufCursor cursor(file);
  read_gguf_signature(file, cursor);
  const std::uint64_t tensor_count = cursor.number(8);
  const std::uint64_t key_count = cursor.number(8);
  if (tensor_count > most_gguf_tensors || key_count > most_gguf_keys)
    throw Malformed(cat("its header is damaged: it claims ", tensor_count, " tensors and ", key_count, " keys"));

  GgufHeader header;
  for (std::uint64_t i = 0; i < key_count; ++i) {
    const std::string key = cursor.name();
    if (!header.keys.emplace(key, read_gguf_value(cursor)).second)
      throw Malformed(cat("its header is damaged: it has ", shortened_name(key), " twice"));
  }
  std::vector<TensorRecord> records;
  while (records.size() < tensor_count) records.push_back(read_tensor_record(cursor));

  const double alignment = header.count("general.alignment").value_or(32);
  if (!std::has_single_bit(static_cast<std::uint64_t>(alignment)))
    throw Malformed("general.alignment is not a power of two");
  const double data_start = std::ceil(static_cast<double>(cursor.position()) / alignment) * alignment;
  header.tensors = lay_out(std::move(records), file, data_start);
  return header;
}

}  // namespace gpudoctor
