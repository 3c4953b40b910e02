# Usage: Rscript switches.R EXAMPLE OUT. Compares the pairs of OUT/switches.tsv with IsoformSwitchAnalyzeR.
suppressMessages(library(IsoformSwitchAnalyzeR))
given <- function(name) file.path(commandArgs(TRUE)[1], name)
out <- function(name) file.path(commandArgs(TRUE)[2], name)
keep <- function(table, name) write.table(table, out(name), sep = "\t", quote = FALSE, row.names = FALSE)
cpu <- function() sum(proc.time()[1:2])

sheet <- read.delim(given("samples.tsv"))
quants <- lapply(sheet$sample, function(sample) read.delim(given(file.path(sample, "quant.sf.gz"))))
column <- function(name) data.frame(isoform_id = quants[[1]]$Name, setNames(lapply(quants, `[[`, name), sheet$sample))
import <- function(annotated) importRdata(
  column("NumReads"), column("TPM"), data.frame(sampleID = sheet$sample, condition = sheet$condition),
  given("example.gtf.gz"), given("example_isoform_nt.fasta.gz"), addAnnotatedORFs = annotated,
  fixStringTieAnnotationProblem = FALSE, quiet = TRUE, showProgress = FALSE
)
pairs <- unique(read.delim(out("switches.tsv"))[c("gaining", "losing")])

started <- cpu()
study <- extractSequence(import(TRUE), onlySwitchingGenes = FALSE, writeToFile = FALSE, quiet = TRUE)
study <- analyzePFAM(study, given("pfam_results.txt.gz"), showProgress = FALSE, quiet = TRUE)
changes <- Map(function(up, down) IsoformSwitchAnalyzeR:::compareAnnotationOfTwoIsoforms(
  study, downIso = down, upIso = up, addDescription = TRUE, onlyRepportDifferent = FALSE, testInput = FALSE,
  consequencesToAnalyze = c(
    "tss", "tts", "exon_number", "intron_structure", "ORF_length", "5_utr_length", "3_utr_length", "NMD_status",
    "domains_identified"
  )
), pairs$gaining, pairs$losing)
cat(cpu() - started, file = out("seconds.txt"))

keep(do.call(rbind, changes), "peer-changes.tsv")
keep(study$orfAnalysis, "peer-annotated.tsv")
keep(analyzeORF(import(FALSE), orfMethod = "longest", quiet = TRUE, showProgress = FALSE)$orfAnalysis, "peer-longest.tsv")
