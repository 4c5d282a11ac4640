#pragma once

#include <string>

// The gateway holds real secrets and parses what the command and the network send it. So it is confined too.
namespace sbx::net {

// Before its first thread. It can then read what the system's resolver needs, and write nothing.
// Gives what the user should know, if anything.
std::string confine_files();
// Once its sockets are made and its capabilities dropped.
void confine_system_calls();
// As the ssh agent, the same program can open no file and make no socket.
void confine_agent();

}  // namespace sbx::net
