#pragma once

namespace dagward::api {

class ReportService {
 public:
  virtual ~ReportService() = default;
};

}  // namespace dagward::api
