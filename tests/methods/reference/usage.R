#!/usr/bin/env Rscript
# R's usage methods, called as expression.R in benchmarks/ is:  usage.R COUNTS SAMPLES OUT METHODS [COVARIATE...]
args <- commandArgs(TRUE)
suppressMessages(library(edgeR))
samples <- read.delim(args[2], colClasses = "character")
rows <- read.delim(args[1], row.names = 1)
counts <- as.matrix(rows[samples$sample])
terms <- c(args[-(1:4)], "condition")
factors <- data.frame(lapply(samples[terms], function(x) factor(x, unique(x))), row.names = samples$sample)
design <- model.matrix(reformulate(terms), factors)
last <- ncol(design)

dexseq <- function() {
  suppressMessages(library(DEXSeq))
  with_exon <- function(names) reformulate(c("sample", "exon", sprintf("%s:exon", names)))
  data <- DEXSeqDataSet(counts, factors, with_exon(terms), rownames(counts), rows$gene_id)
  found <- DEXSeq(data, reducedModel = with_exon(head(terms, -1)), fitExpToVar = "condition")
  data.frame(p_value = found$pvalue, gene_q_value = perGeneQValue(found)[rows$gene_id])
}
by_feature <- function(fit, p, gene_p) {
  data.frame(p_value = p[match(rownames(counts), fit$genes$ExonID)],
             gene_q_value = p.adjust(gene_p, "BH")[match(rows$gene_id, fit$gene.genes$GeneID)])
}
limma <- function(part) {
  fit <- voomLmFit(calcNormFactors(DGEList(counts)), design)
  fit <- diffSplice(fit, rows$gene_id, rownames(counts), verbose = FALSE)
  by_feature(fit, fit$p.value[, last], fit[[part]][, last])
}
edger <- function() {
  fit <- glmQLFit(calcNormFactors(DGEList(counts)), design)
  fit <- diffSplice(fit, geneid = rows$gene_id, exonid = rownames(counts), verbose = FALSE)
  by_feature(fit, fit$p.value[, 1], fit$gene.F.p.value[, 1])
}
for (method in strsplit(args[4], ",")[[1]]) {
  result <- switch(method, "dexseq" = dexseq(), "edger" = edger(), "limma" = limma("gene.F.p.value"),
                   "limma-simes" = limma("gene.simes.p.value"))
  write.table(result, file.path(args[3], paste0(method, ".tsv")), sep = "\t", quote = FALSE, row.names = FALSE)
}
