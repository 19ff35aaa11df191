// Runs the commands that only read. Each prints its answer on standard output, and returns the exit code.
#pragma once

#include "cmd/question.h"

namespace plimsoll {

constexpr int kExitUnserved = 3;
constexpr int kExitTooDear = 4;

Result<int> run_question(const QuestionOptions& options);

Result<int> run_compare(const QuestionOptions& options);
Result<int> run_snapshot(const QuestionOptions& options);
Result<int> run_ui(const QuestionOptions& options);

}  // namespace plimsoll
