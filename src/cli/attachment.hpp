// A log as a report carries it, and back.
#pragma once

#include "model/report.hpp"
#include "probes/logs/logs.hpp"

namespace gpudoctor {

// At most `limit` bytes: first the lines that `judged`, the log's own diagnosis, rests on, then its end and its start.
Attachment attachment_of(const Excerpt& log, const Report& judged, std::size_t limit);

// With the line numbers of the whole log.
Excerpt excerpt_of(const Attachment& attachment);

}  // namespace gpudoctor
