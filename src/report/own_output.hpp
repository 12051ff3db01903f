// gpudoctor's own output inside a pasted text. Its advice quotes errors, so it must not be read as a log.
#pragma once

#include "model/log.hpp"

namespace gpudoctor {

// Empties those lines, in the text, Markdown and HTML forms, and adds their verdict and findings to `log`.
void take_own_output(std::string& text, const Origin& start, Log& log);

// Empties only the page of a report, whose data is judged afresh. The attached logs on it stay.
void remove_report_page(std::string& text);

}  // namespace gpudoctor
