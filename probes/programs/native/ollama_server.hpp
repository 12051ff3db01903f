// What a running Ollama has done, from its processes and its log.
#pragma once

#include "model/program.hpp"
#include "os/host.hpp"

namespace gpudoctor {

struct OllamaProcess {
  int pid = 0;
  bool in_service = false;
  Environment environment;  // empty if it is another user's
};
// The process that runs this executable's `serve`.
std::optional<OllamaProcess> find_ollama_process(const Host& host, const std::string& executable);

// What the log says since the server last started.
Server parse_ollama_log(std::string_view text, const std::string& source);
// Nothing if no server is known to be running.
std::optional<Server> read_ollama_server(const Host& host, const std::optional<OllamaProcess>& process,
                                         const std::optional<Service>& service);

}  // namespace gpudoctor
