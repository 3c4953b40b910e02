#!/usr/bin/env Rscript
# Today's pipelines for salmon folders with Gibbs samples, with their authors' default settings.
#   peers.R STUDY OUT SAMPLE...     A sample's group is the first letter of its name.
# Writes PEER.tsv (gene_id, p_value, q_value) for each that is installed. edger needs edgeR 4.6 or later.
args <- commandArgs(TRUE)
suppressMessages(library(edgeR))
folders <- file.path(args[1], args[-(1:2)])
group <- factor(substr(basename(folders), 1, 1))
design <- model.matrix(~group)
genes <- read.delim(file.path(args[1], "genes.tsv"), row.names = 1)
store <- function(peer, ids, p, q = p.adjust(p, "BH")) {
  table <- data.frame(gene_id = ids, p_value = as.numeric(p), q_value = as.numeric(q))
  write.table(table, file.path(args[2], paste0(peer, ".tsv")), sep = "\t", quote = FALSE, row.names = FALSE)
}
expressed <- function(counts) {
  data <- DGEList(counts, group = group)
  data[filterByExpr(data), , keep.lib.sizes = FALSE]
}
# swish and satuRn test transcripts. Sidak's correction of the smallest p-value makes that a test of the gene.
store_by_gene <- function(peer, transcripts, p) {
  p <- tapply(ifelse(is.na(p), 1, p), genes[transcripts, ], function(x) -expm1(length(x) * log1p(-min(x))))
  store(peer, names(p), p)
}

caught <- catchSalmon(folders, verbose = FALSE)
divided <- calcNormFactors(expressed(caught$counts / caught$annotation$Overdispersion))
fits <- list(limma = voomLmFit(divided, design))
if (packageVersion("edgeR") >= "4") fits$edger <- glmQLFit(divided, design)
for (peer in names(fits)) try({
  found <- diffSplice(fits[[peer]], geneid = genes[rownames(divided), ], exonid = rownames(divided), verbose = FALSE)
  last <- ncol(found$gene.F.p.value)
  store(peer, found$gene.genes$GeneID, found$gene.F.p.value[, last])
  store(paste0(peer, "-simes"), found$gene.genes$GeneID, found$gene.simes.p.value[, last])
})

imported <- function(...) suppressMessages(tximport::tximport(file.path(folders, "quant.sf"), "salmon", txOut = TRUE, ...))
try({
  counts <- imported(countsFromAbundance = "scaledTPM", dropInfReps = TRUE)$counts
  counts <- expressed(counts)$counts
  gene <- genes[rownames(counts), ]
  counts <- counts[gene %in% gene[duplicated(gene)], ]
  rows <- data.frame(isoform_id = rownames(counts), gene_id = genes[rownames(counts), ], row.names = rownames(counts))
  data <- SummarizedExperiment::SummarizedExperiment(list(counts = counts), colData = data.frame(group), rowData = rows)
  contrast <- matrix(0:1, dimnames = list(colnames(design), "B"))
  fit <- satuRn::testDTU(satuRn::fitDTU(data, ~group, verbose = FALSE), contrast, FALSE, FALSE)
  found <- SummarizedExperiment::rowData(fit)$fitDTUResult_B
  store_by_gene("saturn", rownames(counts), found$empirical_pval)
  store_by_gene("saturn-raw", rownames(counts), found$pval)
})
try({
  data <- imported()
  draws <- lapply(seq_len(ncol(data$infReps[[1]])), function(draw) sapply(data$infReps, function(x) x[, draw]))
  assays <- c(data[c("counts", "abundance", "length")], setNames(draws, paste0("infRep", seq_along(draws))))
  rows <- data.frame(gene_id = genes[rownames(data$counts), ])
  data <- SummarizedExperiment::SummarizedExperiment(lapply(assays, `dimnames<-`, dimnames(data$counts)),
                                                     colData = data.frame(group), rowData = rows)
  data <- fishpond::labelKeep(fishpond::scaleInfReps(data, quiet = TRUE))
  data <- fishpond::isoformProportions(data[SummarizedExperiment::rowData(data)$keep, ], quiet = TRUE)
  set.seed(1)
  found <- SummarizedExperiment::rowData(fishpond::swish(data, "group", quiet = TRUE))
  store_by_gene("swish", rownames(found), found$pvalue)
})
