#include "dagward/api/http.hpp"
#include "dagward/model/json.hpp"

namespace dagward::api {

Response error_response(int status, const std::string& message) {
  return {status, json_text(Json{{"error", message}}) + "\n"};
}

}  // namespace dagward::api
