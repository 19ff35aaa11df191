// A made-up OCI user, for the provider to sign as.
#pragma once

#include <string>

namespace plimsoll::sim {

// The variables that stand in for a config file. The key that they name lasts as long as the program.
std::string oci_variable(const char* name);

}  // namespace plimsoll::sim
