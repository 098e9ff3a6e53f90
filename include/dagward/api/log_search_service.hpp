#pragma once

namespace dagward::api {

class LogSearchService {
 public:
  virtual ~LogSearchService() = default;
};

}  // namespace dagward::api
