#include "base/pattern.hpp"
#include "base/unicode.hpp"
#include "tests/unit/support.hpp"

namespace gpudoctor::testing {

TEST_CASE("text splits the way files are really saved") {
  CHECK(lines("a\r\nb\n\nc") == Strings{"a", "b", "", "c"});
  CHECK(split("a::b", ':') == Strings{"a", "", "b"});
  CHECK(words(" a \t b\n") == Strings{"a", "b"});
  CHECK(value_of("model\t: 7\nmodel name\t: Xeon: Gold\n", "model name") == "Xeon: Gold");
  CHECK_FALSE(value_of("model name: x", "model"));
}

TEST_CASE("numbers are read from the start of a text") {
  CHECK(parse_int("16.0 GT/s") == 16);
  CHECK(parse_int("0x030200", 16) == 0x030200);
  CHECK_FALSE(parse_int("max"));
  CHECK_FALSE(parse_int("99999999999999999999999"));
  CHECK(format_bytes(std::int64_t{12} << 30) == "12 GiB");
}

TEST_CASE("numbers are padded with zeros, and never cut") {
  CHECK(hex(0) == "0");
  CHECK(hex(0x10de, 2) == "10de");
  CHECK(hex(10, 4) == "000a");
  CHECK(zero_padded(7, 3) == "007");
  CHECK(fixed(2.5, 0) == "2");
  CHECK(fixed(0.25, 3) == "0.250");
}

TEST_CASE("a shell word stays one word") {
  CHECK(shell_quote("/usr/bin/python3.11") == "/usr/bin/python3.11");
  CHECK(shell_quote("") == "''");
  CHECK(shell_quote("a b;$(c)") == "'a b;$(c)'");
  CHECK(shell_quote("it's") == R"('it'\''s')");
}

TEST_CASE("wildcards match in linear time") {
  CHECK(wildcard_match("libcuda.so*", "libcuda.so.1"));
  CHECK_FALSE(wildcard_match("libcuda.so*", "libcudart.so.12"));
  CHECK_FALSE(wildcard_match("*a*a*a*a*a*a*a*a*b", std::string(5000, 'a')));
}

TEST_CASE("versions compare part by part") {
  CHECK(Version("12.10") > Version("12.9"));
  CHECK(Version("12") == Version("12.0.0"));
  CHECK(Version("2.8.0+cu128").text() == "2.8.0");
  CHECK(Version("535.183.01").first(1) == Version{535});
  CHECK_FALSE(Version("N/A"));
}

TEST_CASE("text for a terminal loses what could drive it") {
  CHECK(printable("\x1b[31mred\x1b[0m") == "red");
  CHECK_FALSE(contains(printable("a\rb\nc\x07"), "\r"));
  CHECK(is_utf8(printable("\xd6\xd0\xce\xc4")));
  CHECK(printable("显卡") == "显卡");
}

TEST_CASE("a character takes as many columns as a terminal gives it") {
  CHECK(display_width("显卡 a") == 6);
  CHECK(display_width("모듈 модуль") == 11);
  CHECK(display_width("e\u0301") == 1);
  CHECK(display_width("✅✓") == 3);
  CHECK(display_width("\xFF") == 1);
}

TEST_CASE("overlong forms, surrogates and cut characters are not UTF-8") {
  CHECK(is_utf8("a long line with 显卡 and 🚀"));
  for (const char* bad : {"\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE6\x98", "\x80"}) {
    CHECK_FALSE(is_utf8(cat("a long line with 显", bad)));
  }
}

TEST_CASE("a pattern takes long lines and bad bytes") {
  const Pattern pattern(R"((\w+)=(\d+)?)");
  CHECK(pattern.search("\xff x= y=2") == Strings{"x=", "x", ""});
  CHECK(pattern.search_all("x= y=2").size() == 2);
  CHECK_FALSE(pattern.found_in(std::string(1'000'000, 'a')));
}

}  // namespace gpudoctor::testing
