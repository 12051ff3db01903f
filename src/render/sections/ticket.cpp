// What a posted report adds: its logs, and what was removed from it.
#include "render/sections/sections.hpp"

namespace gpudoctor {

void add_ticket(Document& document, const Report& report, const Style& style) {
  const auto in_words = [&](const Message& message) { return word(message, style.language); };
  if (const int count = report.facts.python.omitted_distributions; count > 0)
    document.push_back({{}, {Paragraph{in_words(say("render.packages-omitted").with("count", count)), Tone::faint}}});
  if (report.command == "report") {
    const Message removed = !report.redacted ? say("render.not-redacted")
                            : report.redacted->empty()
                                ? say("render.nothing-redacted")
                                : say("render.redacted").with("kinds", join(*report.redacted, ", "));
    const std::string text = cat("gpudoctor ", report.gpudoctor_version, " · ", in_words(removed));
    document.push_back({{}, {Paragraph{text, report.redacted ? Tone::faint : Tone::warning}}});
  }
  for (const Attachment& log : report.attachments) {
    const Message title = say(log.shortened ? "render.log-shortened" : "render.log").with("name", log.name);
    document.push_back({in_words(title), {Listing{lines(replace_all(log.text, "\r", "\n"))}}, true});
  }
}

}  // namespace gpudoctor
