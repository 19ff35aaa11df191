#include "cmd/answers.h"

namespace plimsoll {

Result<int> run_ui(const QuestionOptions& /*options*/) { return invalid("ui is not built yet"); }

}  // namespace plimsoll
