// The smoother for tables, which have categories, missing values or very many columns.
#pragma once

#include "smooth/smoother.hpp"

namespace locbayes::table {

std::unique_ptr<Smoother> make_table_smoother(const Sample& sample, const Tilings& method,
                                              int threads);

}  // namespace locbayes::table
