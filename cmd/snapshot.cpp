#include "cmd/answers.h"

namespace plimsoll {

Result<int> run_snapshot(const QuestionOptions& /*options*/) { return invalid("snapshot is not built yet"); }

}  // namespace plimsoll
