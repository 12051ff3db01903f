#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "os/descriptor_posix.hpp"
#include "os/process.hpp"
#include "probes/job/code_sampler.hpp"

namespace gpudoctor {
namespace {

// Of the thread's own processor time. It is no round figure, so as not to keep step with a loop.
constexpr std::uint64_t nanoseconds_per_sample = 9'973'003;
constexpr std::size_t samples_kept = 24;

// The kernel fills a ring of one page, which follows a page of bookkeeping.
class PerfSampler : public CodeSampler {
 public:
  PerfSampler(const Host& host, int pid, Descriptor event)
      : host_(host),
        pid_(pid),
        event_(std::move(event)),
        pages_(::mmap(nullptr, 2 * page_, PROT_READ | PROT_WRITE, MAP_SHARED, event_.get(), 0)) {}
  ~PerfSampler() override {
    if (pages_ != MAP_FAILED) ::munmap(pages_, 2 * page_);
  }

  const Strings& recent() override {
    if (pages_ == MAP_FAILED) return files_;
    auto* ring = static_cast<perf_event_mmap_page*>(pages_);
    const std::uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    for (std::uint64_t at = ring->data_tail; at < head;) {
      const auto header = word_at<perf_event_header>(at);
      if (header.size == 0) break;
      if (header.type == PERF_RECORD_SAMPLE)
        files_.insert(files_.begin(), file_at(word_at<std::uint64_t>(at + sizeof header)));
      at += header.size;
    }
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
    files_.resize(std::min(files_.size(), samples_kept));
    return files_;
  }

 private:
  // Records are made of 8-byte words, so none of those wraps around.
  template <class Word>
  Word word_at(std::uint64_t position) const {
    Word word{};
    std::memcpy(&word, static_cast<const char*>(pages_) + page_ + position % page_, sizeof word);
    return word;
  }

  std::string file_at(std::uint64_t address) {
    const auto range = ranges_.upper_bound(address);
    if (range != ranges_.end() && range->second.first <= address) return range->second.second;
    if (now() < next_reading_) return {};
    next_reading_ = now() + 1;
    read_ranges();
    return file_at(address);
  }

  void read_ranges() {
    ranges_.clear();
    for (const std::string& line : lines(host_.read(cat("/proc/", pid_, "/maps")).value_or({}))) {
      if (!contains(line, "xp ")) continue;
      const auto start = parse_int(line, 16);
      const auto end = parse_int(line.substr(line.find('-') + 1), 16);
      if (start && end) ranges_[*end] = {*start, line.substr(std::min(line.find_first_of("/["), line.size()))};
    }
  }

  const Host& host_;
  int pid_;
  std::size_t page_ = ::sysconf(_SC_PAGESIZE);
  Descriptor event_;
  void* pages_;
  std::map<std::uint64_t, std::pair<std::uint64_t, std::string>> ranges_;  // by their ends
  double next_reading_ = 0;
  Strings files_;
};

}  // namespace

std::unique_ptr<CodeSampler> CodeSampler::open(const Host& host, int pid, int thread) {
  perf_event_attr wanted{};
  wanted.size = sizeof wanted;
  wanted.type = PERF_TYPE_SOFTWARE;
  wanted.config = PERF_COUNT_SW_TASK_CLOCK;
  wanted.sample_period = nanoseconds_per_sample;
  wanted.sample_type = PERF_SAMPLE_IP;
  wanted.exclude_kernel = 1;
  wanted.exclude_hv = 1;
  Descriptor event(static_cast<int>(::syscall(SYS_perf_event_open, &wanted, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  return event ? std::make_unique<PerfSampler>(host, pid, std::move(event)) : nullptr;
}

}  // namespace gpudoctor
