#include "probes/job/stacks.hpp"

#include <algorithm>

#include "base/table.hpp"

namespace gpudoctor {
namespace {

constexpr std::size_t most_meanings = 2000;
constexpr std::size_t largest_source = std::size_t{1} << 20;

struct Term {
  std::string where;
  std::string meaning;
  Strings patterns;
};

const std::vector<Term>& vocabulary() {
  static const std::vector<Term> terms = [] {
    std::vector<Term> all;
    for (const auto& row : read_table("probes/job/vocabulary.csv")) {
      all.push_back({row["where"], row["meaning"], split(row["patterns"], '|')});
    }
    return all;
  }();
  return terms;
}

bool is_library_file(std::string_view file) {
  return file.starts_with("<frozen") || contains_any(file, {"-packages/", "/lib/python3", "/lib64/python3", "/Lib/"});
}

// "loadNextBatch" and "_load_next_batch" both give load, next, batch.
Strings words_of_name(std::string_view name) {
  std::string spaced;
  for (const char c : name) {
    if (is_upper(c)) spaced += ' ';
    spaced += is_upper(c) || is_lower(c) ? c : ' ';
  }
  return words(lower(spaced));
}

bool matches_path(const std::string& pattern, const Frame& frame) {
  const auto colon = pattern.find(':');
  return contains(frame.filename, pattern.substr(0, colon)) &&
         (colon == std::string::npos || frame.name == pattern.substr(colon + 1));
}

// A pattern that starts with `=` is the whole name.
bool matches_name(const std::string& pattern, const Strings& name) {
  if (pattern.starts_with('=')) return name == Strings{pattern.substr(1)};
  const Strings needed = words(pattern);
  return std::ranges::all_of(needed, [&](const std::string& word) { return has(name, word); });
}

// The first row of this kind with a pattern that passes the test.
const Term* first_term(std::string_view where, const std::function<bool(const std::string&)>& matches) {
  return find_where(vocabulary(), [&](const Term& term) {
    return term.where == where && std::ranges::any_of(term.patterns, matches);
  });
}

std::string source_line(const Host& host, const Frame& frame, const std::string& folder) {
  const std::string path = is_absolute(frame.filename) ? frame.filename : cat(folder, '/', frame.filename);
  const Strings source = lines(host.read(path, largest_source).value_or({}));
  if (frame.line < 1 || static_cast<std::size_t>(frame.line) > source.size()) return {};
  const std::string& line = source[frame.line - 1];
  return lower(line.substr(0, line.find('#')));
}

// The stack says what the thread is about, and the state whether it is working or waiting.
Activity combine(Activity code, ThreadState state, bool for_input) {
  if (code == Activity::gpu_wait || code == Activity::gpu_call || code == Activity::collective) return code;
  if (state == ThreadState::running && code == Activity::blocked && !for_input) return Activity::framework;
  if (state == ThreadState::running) return for_input || code == Activity::network_wait ? Activity::loading : code;
  if (state == ThreadState::disk) return Activity::disk_wait;
  if (state == ThreadState::network || code == Activity::network_wait) return Activity::network_wait;
  if (for_input) return state == ThreadState::sleeping ? Activity::loading : Activity::input_wait;
  return code == Activity::framework ? code : look_at(state).activity;
}

}  // namespace

Stack parse_stack(std::string_view text) {
  const Strings rows = lines(text);
  const Strings head = rows.empty() ? Strings{} : split(rows.front(), '\t');
  if (head.size() < 2) return {};
  Stack stack{int_or_zero(head[0]), int_or_zero(head[1]), {}, parse_environment(head)};
  for (std::size_t i = 1; i < rows.size(); ++i) {
    Strings cells = split(rows[i], '\t');
    if (cells.size() >= 3) stack.frames.push_back({std::move(cells[1]), std::move(cells[2]), int_or_zero(cells[0])});
  }
  return stack;
}

Look look_at(ThreadState state) {
  using enum ThreadState;
  static const std::map<ThreadState, Activity> activities{{running, Activity::computing},
                                                          {disk, Activity::disk_wait},
                                                          {network, Activity::network_wait},
                                                          {receiving, Activity::input_wait},
                                                          {sleeping, Activity::sleeping}};
  return {lookup(activities, state).value_or(Activity::blocked)};
}

Look look_at(ThreadState state, const Strings& libraries) {
  if (state != ThreadState::running) return look_at(state);
  for (const std::string& library : libraries) {
    const Term* term = first_term("library", [&](const std::string& part) { return contains(library, part); });
    if (!term) break;
    if (const auto activity = enum_named<Activity>(term->meaning)) return {*activity};
  }
  return {Activity::computing};
}

Look look_at_named_thread(ThreadState state, const std::string& name) {
  const Term* term = first_term("thread", [&](const std::string& start) { return name.starts_with(start); });
  return term && state == ThreadState::running ? Look{enum_named<Activity>(term->meaning).value()} : look_at(state);
}

const StackReader::Meaning& StackReader::meaning_of(const Frame& frame, const std::string& folder) {
  const auto [entry, is_new] = meanings_.try_emplace(cat(frame.filename, ':', frame.line, ':', frame.name));
  Meaning& meaning = entry->second;
  if (!is_new) return meaning;
  meaning.frame = std::make_shared<Frame>(frame);
  meaning.users = !is_library_file(frame.filename);
  const Strings name = meaning.users ? words_of_name(frame.name) : Strings{};
  const std::string line = meaning.users ? source_line(host_, frame, folder) : "";
  for (const Term& term : vocabulary()) {
    const auto matches = [&](const std::string& pattern) {
      if (term.where == "library" || term.where == "thread") return false;
      if (term.where == "path") return !meaning.users && matches_path(pattern, frame);
      return term.where == "name" ? matches_name(pattern, name) : contains(line, pattern);
    };
    if (std::ranges::none_of(term.patterns, matches)) continue;
    if (const auto activity = enum_named<Activity>(term.meaning)) {
      auto& slot = term.where == "line" ? meaning.of_line : meaning.of_function;
      if (!slot) slot = activity;
    }
    meaning.trains = meaning.trains || term.meaning == "training";
    meaning.in_input_pipeline = meaning.in_input_pipeline || term.meaning == "input_pipeline";
    if (term.meaning == "start_up") meaning.interlude = Interlude::start_up;
    if (term.meaning == "checkpoint") meaning.interlude = Interlude::checkpoint;
    // train_and_evaluate() is the whole program.
    if (term.meaning == "evaluation" && !meaning.trains) meaning.interlude = Interlude::evaluation_alone;
  }
  return meaning;
}

Look StackReader::look_at(ThreadState state, const std::vector<Frame>& frames, const std::string& folder) {
  if (frames.empty()) return gpudoctor::look_at(state);
  if (meanings_.size() > most_meanings) meanings_.clear();
  Look look;
  std::optional<Activity> code;
  bool in_pipeline = false;
  bool in_loading_function = false;
  bool in_model = false;
  for (const Frame& frame : frames) {
    const Meaning& meaning = meaning_of(frame, folder);
    // Further out, a line only shows the call that the frames inside it describe better.
    if (!code && !look.site && meaning.of_line) code = meaning.of_line;
    if (!code) code = meaning.of_function;
    // A comprehension is a part of the function around it.
    if (meaning.users && !look.site && !frame.name.ends_with("comp>") && frame.name != "<genexpr>")
      look.site = meaning.frame;
    in_pipeline = in_pipeline || meaning.in_input_pipeline;
    in_model = in_model || (meaning.users &&
                            (meaning.of_function == Activity::computing || meaning.of_function == Activity::framework));
    in_loading_function = in_loading_function || (!in_model && meaning.of_function == Activity::loading);
    if (look.interlude == Interlude::none) look.interlude = meaning.interlude;
    if (look.interlude == Interlude::evaluation_alone && meaning.trains) look.interlude = Interlude::evaluation;
  }
  if (!look.site) look.site = meaning_of(frames.front(), folder).frame;
  const bool for_input =
      in_pipeline || in_loading_function || code == Activity::loading || code == Activity::input_wait;
  look.activity =
      combine(in_pipeline && code != Activity::network_wait ? Activity::loading : code.value_or(Activity::computing),
              state, for_input);
  // Taking a finished batch off a queue is work, but the workers set its pace.
  if (code == Activity::input_wait && look.activity == Activity::loading) look.activity = Activity::input_wait;
  return look;
}

}  // namespace gpudoctor
