#pragma once

namespace dagward::api {

class ForecastService {
 public:
  virtual ~ForecastService() = default;
};

}  // namespace dagward::api
