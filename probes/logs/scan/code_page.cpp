#include "probes/logs/scan/code_page.hpp"

#include <compact_enc_det.h>
#include <lexbor/encoding/encoding.h>

#include <algorithm>
#include <array>

#include "base/unicode.hpp"

namespace gpudoctor {
namespace {

const lxb_char_t* as_bytes(std::string_view text) { return reinterpret_cast<const lxb_char_t*>(text.data()); }

// What has no converter, such as binary data, is taken as damaged UTF-8.
const lxb_encoding_data_t* detect_encoding(std::string_view bytes) {
  int examined = 0;
  bool reliable = false;
  const std::string_view name = MimeEncodingName(CompactEncDet::DetectEncoding(
      bytes.data(), static_cast<int>(bytes.size()), nullptr, nullptr, nullptr, UNKNOWN_ENCODING, UNKNOWN_LANGUAGE,
      CompactEncDet::QUERY_CORPUS, /*ignore_7bit_mail_encodings=*/true, &examined, &reliable));
  const lxb_encoding_data_t* encoding = lxb_encoding_data_by_name(as_bytes(name), name.size());
  return encoding != nullptr ? encoding : lxb_encoding_data(LXB_ENCODING_UTF_8);
}

Decoder decoder_for(const lxb_encoding_data_t* encoding) {
  static constexpr lxb_codepoint_t replacement = LXB_ENCODING_REPLACEMENT_CODEPOINT;
  lxb_encoding_decode_t decoder{.encoding_data = encoding, .replace_to = &replacement, .replace_len = 1};
  return [decoder](std::string_view bytes, std::string& text) mutable {
    std::array<lxb_codepoint_t, 1024> characters;
    std::array<lxb_char_t, 4 * characters.size()> utf8;
    const lxb_char_t* at = as_bytes(bytes);
    for (bool more = true; more;) {
      lxb_encoding_decode_buf_set(&decoder, characters.data(), characters.size());
      more = decoder.encoding_data->decode(&decoder, &at, as_bytes(bytes) + bytes.size()) == LXB_STATUS_SMALL_BUFFER;
      lxb_encoding_encode_t encoder{.buffer_out = utf8.data(), .buffer_length = utf8.size()};
      const lxb_codepoint_t* first = characters.data();
      lxb_encoding_encode_utf_8(&encoder, &first, first + decoder.buffer_used);
      text.append(reinterpret_cast<const char*>(utf8.data()), encoder.buffer_used);
    }
  };
}

}  // namespace

Decoder utf16_decoder(std::string_view head) {
  const lxb_encoding_data_t* encoding = detect_encoding(head);
  const bool is_utf16 = encoding->encoding == LXB_ENCODING_UTF_16LE || encoding->encoding == LXB_ENCODING_UTF_16BE;
  return is_utf16 ? decoder_for(encoding) : nullptr;
}

std::string to_utf8(std::string_view text, Detect detect) {
  if (is_utf8(text)) return std::string(text);
  std::vector<std::pair<std::string_view, bool>> parts;  // each line, and whether it is UTF-8
  std::string others;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    if (!parts.emplace_back(line, is_utf8(line)).second) others += line;
  }
  const lxb_encoding_data_t* common = detect == Detect::once ? detect_encoding(others) : nullptr;
  std::string result;
  for (const auto& [line, is_ready] : parts) {
    if (is_ready) {
      result += line;
    } else {
      decoder_for(common != nullptr ? common : detect_encoding(line))(line, result);
    }
  }
  return result;
}

}  // namespace gpudoctor
