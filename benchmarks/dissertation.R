#!/usr/bin/env Rscript
# Run the originals of the older expression methods, with the settings of Soneson and Delorenzi (2013):
#   dissertation.R COUNTS SAMPLES OUT METHODS [SEED]
# METHODS are joined by commas. Each writes OUT/METHOD.tsv and a line of OUT/seconds.tsv (CPU of the analysis alone).
# A smaller p_value is stronger evidence. TSPM is a script and no package: the variable TSPM names its file, as
# the GitHub repository pjmaguire/TSPM has it.
args <- commandArgs(TRUE)
samples <- read.delim(args[2], colClasses = "character")
counts <- round(as.matrix(read.delim(args[1], row.names = 1, check.names = FALSE)[samples$sample]))
storage.mode(counts) <- "integer"
group <- as.integer(factor(samples$condition, unique(samples$condition)))
tmm <- function() edgeR::calcNormFactors(counts)
adjusted <- function(p) data.frame(p_value = p, q_value = p.adjust(p, "BH"))
posterior <- function(p) {
  ordered <- sort(p)
  data.frame(p_value = p, q_value = (cumsum(ordered) / seq_along(ordered))[rank(p, "keep", "max")])
}

packages <- list(deseq1 = c("locfit", "DESeq"), nbpseq = "NBPSeq", bayseq = "baySeq", ebseq = "EBSeq",
                 noiseq = "NOISeq", samseq = "samr")
methods <- list(
  deseq1 = function() {
    data <- estimateSizeFactors(newCountDataSet(counts, factor(group)))
    data <- estimateDispersions(data, method = "pooled", sharingMode = "maximum", fitType = "local")
    adjusted(nbinomTest(data, "1", "2")$pval)
  },
  nbpseq = function() adjusted(nbp.test(counts, group, 1, 2, tmm(), model.disp = "NBP", print.level = 0)$p.values),
  tspm = function() {
    found <- TSPM(counts, factor(group), rep(1, length(group)), "TMM", log(colSums(counts) * tmm()))
    data.frame(p_value = found$p_values, q_value = found$q_values)
  },
  bayseq = function() {
    data <- new("countData", data = counts, replicates = group, groups = list(same = 0 * group + 1, changed = group))
    libsizes(data) <- colSums(counts) * tmm()
    data <- getPriors.NB(data, samplesize = 5000, equalDispersions = TRUE, estimation = "QL", cl = NULL)
    posterior(exp(getLikelihoods(data, pET = "BIC", cl = NULL)@posteriors[, 1]))
  },
  ebseq = function() {
    found <- EBTest(counts, Conditions = factor(group), sizeFactors = MedianNorm(counts), maxround = 10)
    posterior(unname(found$PPMatWith0[, "PPEE"]))
  },
  noiseq = function() {
    sizes <- colSums(counts) * tmm()
    data <- readData(sweep(counts, 2, sizes / mean(sizes), "/"), data.frame(group = factor(group)))
    found <- noiseq(data, k = 0.5, norm = "n", replicates = "biological", factor = "group")@results[[1]]
    data.frame(p_value = 1 - found[rownames(counts), "prob"], q_value = NA)
  },
  samseq = function() {
    found <- SAMseq(counts, group, resp.type = "Two class unpaired", geneid = rownames(counts),
                    genenames = rownames(counts), nperms = 100, nresamp = 20, fdr.output = 1)
    listed <- rbind(found$siggenes.table$genes.up, found$siggenes.table$genes.lo)
    q <- as.numeric(listed[match(rownames(counts), listed[, 1]), "q-value(%)"]) / 100
    data.frame(p_value = exp(-abs(found$samr.obj$tt)), q_value = ifelse(is.na(q), 1, q))
  }
)

dir.create(args[3], showWarnings = FALSE, recursive = TRUE)
for (method in strsplit(args[4], ",")[[1]]) {
  suppressMessages({
    for (package in c("edgeR", packages[[method]])) library(package, character.only = TRUE)
    if (method == "tspm") source(Sys.getenv("TSPM"))
  })
  set.seed(if (length(args) > 4) as.integer(args[5]) else 1)
  seconds <- system.time(capture.output(result <- suppressMessages(methods[[method]]())))
  write.table(data.frame(gene_id = rownames(counts), result), file.path(args[3], paste0(method, ".tsv")),
              sep = "\t", quote = FALSE, row.names = FALSE)
  cat(sprintf("%s\t%.3f\n", method, sum(seconds[1:2])), file = file.path(args[3], "seconds.tsv"), append = TRUE)
}
