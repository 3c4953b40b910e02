# Rscript icobra.R FOLDER SPLIT: iCOBRA's FDR and TPR for the tables that `dtu evaluate` wrote into FOLDER.
arguments <- commandArgs(trailingOnly = TRUE)
if (!requireNamespace("iCOBRA", quietly = TRUE)) quit(status = 77)
files <- file.path(arguments[1], c("icobra-truth.txt", "icobra-results.txt"))
data <- iCOBRA::COBRAData_from_text(files[1], files[2], feature_id = "feature")
scores <- iCOBRA::calculate_performance(
  data, binary_truth = "status", aspects = "fdrtpr", splv = arguments[2], maxsplit = Inf, onlyshared = FALSE
)
write.csv(iCOBRA::fdrtpr(scores), file.path(arguments[1], "theirs.csv"), row.names = FALSE)
