#pragma once

#include <libpq-fe.h>

#include "dagward/os/shared_library.hpp"

namespace dagward::store {

struct Libpq {
  os::SharedLibrary library{"libpq.so.5"};
  DAGWARD_LIBRARY_FUNCTION(PQbackendPID);
  DAGWARD_LIBRARY_FUNCTION(PQclear);
  DAGWARD_LIBRARY_FUNCTION(PQconnectdbParams);
  DAGWARD_LIBRARY_FUNCTION(PQconninfoFree);
  DAGWARD_LIBRARY_FUNCTION(PQconninfoParse);
  DAGWARD_LIBRARY_FUNCTION(PQconsumeInput);
  DAGWARD_LIBRARY_FUNCTION(PQenterPipelineMode);
  DAGWARD_LIBRARY_FUNCTION(PQerrorMessage);
  DAGWARD_LIBRARY_FUNCTION(PQexitPipelineMode);
  DAGWARD_LIBRARY_FUNCTION(PQfinish);
  DAGWARD_LIBRARY_FUNCTION(PQflush);
  DAGWARD_LIBRARY_FUNCTION(PQfreemem);
  DAGWARD_LIBRARY_FUNCTION(PQgetCopyData);
  DAGWARD_LIBRARY_FUNCTION(PQgetResult);
  DAGWARD_LIBRARY_FUNCTION(PQgetisnull);
  DAGWARD_LIBRARY_FUNCTION(PQgetlength);
  DAGWARD_LIBRARY_FUNCTION(PQgetvalue);
  DAGWARD_LIBRARY_FUNCTION(PQisBusy);
  DAGWARD_LIBRARY_FUNCTION(PQnfields);
  DAGWARD_LIBRARY_FUNCTION(PQntuples);
  DAGWARD_LIBRARY_FUNCTION(PQpipelineSync);
  DAGWARD_LIBRARY_FUNCTION(PQputCopyData);
  DAGWARD_LIBRARY_FUNCTION(PQputCopyEnd);
  DAGWARD_LIBRARY_FUNCTION(PQresultErrorField);
  DAGWARD_LIBRARY_FUNCTION(PQresultErrorMessage);
  DAGWARD_LIBRARY_FUNCTION(PQresultStatus);
  DAGWARD_LIBRARY_FUNCTION(PQsendPrepare);
  DAGWARD_LIBRARY_FUNCTION(PQsendQuery);
  DAGWARD_LIBRARY_FUNCTION(PQsendQueryPrepared);
  DAGWARD_LIBRARY_FUNCTION(PQserverVersion);
  DAGWARD_LIBRARY_FUNCTION(PQsetNoticeProcessor);
  DAGWARD_LIBRARY_FUNCTION(PQsetnonblocking);
  DAGWARD_LIBRARY_FUNCTION(PQsocket);
  DAGWARD_LIBRARY_FUNCTION(PQstatus);
};

/// The first call loads the library, and throws `std::runtime_error` if it cannot.
inline const Libpq& libpq() {
  static const Libpq loaded;
  return loaded;
}

}  // namespace dagward::store
