# The models' configurations and indexes are other programs' JSON.
target_link_libraries(gpudoctor_probes PRIVATE nlohmann_json::nlohmann_json)
