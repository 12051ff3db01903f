// Debian's source of RE2 leaves out its character tables, whose generators need Perl and files from unicode.org.
// Patterns here match bytes, so ASCII is enough.
#include <re2/unicode_casefold.h>
#include <re2/unicode_groups.h>

#include <iterator>

namespace re2 {
namespace {

constexpr URange16 alnum[] = {{'0', '9'}, {'A', 'Z'}, {'a', 'z'}};
constexpr URange16 alpha[] = {{'A', 'Z'}, {'a', 'z'}};
constexpr URange16 ascii[] = {{0, 0x7f}};
constexpr URange16 blank[] = {{'\t', '\t'}, {' ', ' '}};
constexpr URange16 cntrl[] = {{0, 0x1f}, {0x7f, 0x7f}};
constexpr URange16 digit[] = {{'0', '9'}};
constexpr URange16 graph[] = {{'!', '~'}};
constexpr URange16 lower[] = {{'a', 'z'}};
constexpr URange16 print[] = {{' ', '~'}};
constexpr URange16 punct[] = {{'!', '/'}, {':', '@'}, {'[', '`'}, {'{', '~'}};
constexpr URange16 space[] = {{'\t', '\r'}, {' ', ' '}};
constexpr URange16 upper[] = {{'A', 'Z'}};
constexpr URange16 word[] = {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
constexpr URange16 xdigit[] = {{'0', '9'}, {'A', 'F'}, {'a', 'f'}};
constexpr URange16 perl_space[] = {{'\t', '\n'}, {'\f', '\r'}, {' ', ' '}};

template <int count>
constexpr UGroup group(const char* name, int sign, const URange16 (&ranges)[count]) {
  return {name, sign, ranges, count, nullptr, 0};
}

}  // namespace

#define POSIX_CLASS(name) group("[:" #name ":]", +1, name), group("[:^" #name ":]", -1, name)
const UGroup posix_groups[] = {POSIX_CLASS(alnum), POSIX_CLASS(alpha), POSIX_CLASS(ascii), POSIX_CLASS(blank),
                               POSIX_CLASS(cntrl), POSIX_CLASS(digit), POSIX_CLASS(graph), POSIX_CLASS(lower),
                               POSIX_CLASS(print), POSIX_CLASS(punct), POSIX_CLASS(space), POSIX_CLASS(upper),
                               POSIX_CLASS(word),  POSIX_CLASS(xdigit)};
const UGroup perl_groups[] = {group("\\d", +1, digit),      group("\\D", -1, digit), group("\\s", +1, perl_space),
                              group("\\S", -1, perl_space), group("\\w", +1, word),  group("\\W", -1, word)};
const UGroup unicode_groups[] = {group("Latin", +1, alpha)};
const CaseFold unicode_casefold[] = {{'A', 'Z', 'a' - 'A'}, {'a', 'z', 'A' - 'a'}};
const CaseFold unicode_tolower[] = {{'A', 'Z', 'a' - 'A'}};

const int num_posix_groups = std::size(posix_groups);
const int num_perl_groups = std::size(perl_groups);
const int num_unicode_groups = std::size(unicode_groups);
const int num_unicode_casefold = std::size(unicode_casefold);
const int num_unicode_tolower = std::size(unicode_tolower);

}  // namespace re2
