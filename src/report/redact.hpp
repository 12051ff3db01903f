// Makes a report safe to post.
#pragma once

#include "engine/diagnose.hpp"

namespace gpudoctor {

// Replaces what is private in the facts and attachments by placeholders, and diagnoses again, so that the
// findings' words hold nothing else and `explain` gives the very same ones. `report` is what `judge` gave.
// In each of these functions, `sources` are the texts that were quoted from: what they label is removed too.
Report redact(const Report& report, const Judge& judge, Language language, const Strings& sources = {});

// Replaces only passwords, tokens and keys, so that paths and commands can still be used.
Report without_credentials(Report report, const Strings& sources);
std::string without_credentials(std::string text, const Strings& sources);

// A command's arguments as a source, each in quotes that it does not hold.
std::string command_line(const Strings& arguments);

}  // namespace gpudoctor
