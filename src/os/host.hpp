// The one seam to the system's files and environment.
#pragma once

#include <memory>

#include "model/fact.hpp"

namespace gpudoctor {

using Environment = std::map<std::string, std::string>;

enum class FileKind { regular, directory, device, other };

struct FileInfo {
  FileKind kind = FileKind::other;
  std::int64_t size = 0;
  std::int64_t modified = 0;  // seconds since 1970
  std::uint64_t inode = 0;
  unsigned mode = 0;  // permission bits
  unsigned owner = 0;
  unsigned group = 0;
};

// A user other than root, whom root's children can run as.
struct Account {
  unsigned user = 0;
  unsigned group = 0;
};

// A regular file, open for reading parts of it.
class File {
 public:
  virtual ~File() = default;
  virtual std::int64_t size() const = 0;
  // Shorter than `count` at the end of the file or on an error.
  virtual std::string read(std::int64_t offset, std::size_t count) const = 0;
};

// A path that a user or another program wrote, in Host's form: on Windows with '/' and without quotes.
std::string portable_path(std::string_view path);
bool is_absolute(std::string_view path);
// From NAME=value texts; any other is passed over.
Environment parse_environment(const Strings& entries);

// A machine to look at: this one, or a tree that holds another. Paths are UTF-8, with '/', as that machine sees them.
class Host {
 public:
  static constexpr std::size_t default_read_limit = std::size_t{16} << 20;

  static Host live();
  // Has no environment, and links never lead out of `root`.
  static Host image(const std::string& root);
  // The same machine as another process sees it.
  Host with_environment(Environment environment) const;

  // False for an image: nothing in it may be run or loaded.
  bool is_live() const { return root_.empty(); }

  // Regular files only, so that a FIFO cannot block; a file over the limit fails.
  Fact<std::string> read(const std::string& path, std::size_t limit = default_read_limit) const;
  // The first line, trimmed, as sysfs gives values.
  Fact<std::string> read_line(const std::string& path) const;
  Fact<std::int64_t> read_number(const std::string& path, int base = 10) const;
  Fact<std::shared_ptr<File>> open(const std::string& path) const;

  // Follows links.
  Fact<FileInfo> info(const std::string& path) const;
  bool exists(const std::string& path) const;
  bool is_directory(const std::string& path) const;
  bool is_file(const std::string& path) const;
  // Sorted names, without "." and "..".
  Fact<Strings> list(const std::string& directory) const;
  // Existing paths, sorted. Any part of `pattern` may hold * and ?; `under` is taken literally and put before it.
  Strings glob(const std::string& pattern, const std::string& under = {}) const;
  // The matches of one pattern after those of another.
  Strings glob_each(std::initializer_list<const char*> patterns, const std::string& under = {}) const;
  Fact<std::string> read_link(const std::string& path) const;
  Fact<std::string> real_path(const std::string& path) const;
  // The same, or the path as it is if it leads nowhere.
  std::string resolved(const std::string& path) const { return real_path(path).value_or(path); }
  // Every folder, link and file on the way to an absolute path, as this process finds them.
  Strings steps_to(const std::string& path) const;

  const Environment& environment() const { return environment_; }
  std::optional<std::string> variable(const std::string& name) const;
  std::optional<std::string> nonempty_variable(const std::string& name) const;
  // The entries of a variable such as PATH, empty ones included.
  Strings search_path(const std::string& name) const;
  std::optional<std::string> which(const std::string& program) const;

 private:
  // Where this process finds the path.
  Fact<std::string> locate(const std::string& path) const;

  std::string root_;
  Environment environment_;
};

}  // namespace gpudoctor
