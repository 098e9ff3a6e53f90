#pragma once

#include <curl/curl.h>

#include "dagward/os/shared_library.hpp"

namespace dagward::alert {

struct Libcurl {
  os::SharedLibrary library{"libcurl.so.4"};
  DAGWARD_LIBRARY_FUNCTION(curl_easy_cleanup);
  DAGWARD_LIBRARY_FUNCTION(curl_easy_getinfo);
  DAGWARD_LIBRARY_FUNCTION(curl_easy_init);
  DAGWARD_LIBRARY_FUNCTION(curl_easy_perform);
  DAGWARD_LIBRARY_FUNCTION(curl_easy_setopt);
  DAGWARD_LIBRARY_FUNCTION(curl_easy_strerror);
  DAGWARD_LIBRARY_FUNCTION(curl_free);
  DAGWARD_LIBRARY_FUNCTION(curl_global_init);
  DAGWARD_LIBRARY_FUNCTION(curl_slist_append);
  DAGWARD_LIBRARY_FUNCTION(curl_slist_free_all);
  DAGWARD_LIBRARY_FUNCTION(curl_url);
  DAGWARD_LIBRARY_FUNCTION(curl_url_cleanup);
  DAGWARD_LIBRARY_FUNCTION(curl_url_get);
  DAGWARD_LIBRARY_FUNCTION(curl_url_set);
};

/// The first call loads the library, and throws `std::runtime_error` if it cannot.
inline const Libcurl& libcurl() {
  static const Libcurl loaded;
  return loaded;
}

}  // namespace dagward::alert
