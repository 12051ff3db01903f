#pragma once

#include "cli/command.hpp"
#include "os/console.hpp"
#include "probes/logs/logs.hpp"

namespace gpudoctor {

Strings format_names();
// The format that the file's ending names, if it names one.
std::optional<std::string> format_for_file(const std::string& path);
// Throws an InputError if -o leads to one of these files.
void refuse_to_overwrite(const Strings& inputs, const Output& output);
// Reads the files after that check. It also refuses one that came through a pipe: `cat log | gpudoctor explain - -o
// log`.
std::vector<Excerpt> read_inputs(const Strings& paths, const Output& output);
// The colour and the width that suit where the result goes.
Style style_for(const Output& output, Stream stream);

std::string render(const Report& report, const std::string& format, const Style& style);

// Renders the report in the chosen format, and writes it to -o or else to the stream. People paste every command's
// output, so credentials are taken out, also those that are labelled only in the `inputs` that the report quotes.
void emit(const Report& report, const Output& output, Stream stream = Stream::out, const Strings& inputs = {});
// For a report that is redacted already, or that the user wants whole.
void emit_as_it_is(const Report& report, const Output& output, Stream stream = Stream::out);
// The same for text that needs no rendering.
void write_result(std::string_view text, const Output& output, Stream stream = Stream::out);

}  // namespace gpudoctor
