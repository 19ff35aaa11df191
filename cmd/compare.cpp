#include "cmd/answers.h"

namespace plimsoll {

Result<int> run_compare(const QuestionOptions& /*options*/) { return invalid("compare is not built yet"); }

}  // namespace plimsoll
