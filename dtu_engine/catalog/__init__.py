"""The methods, bins and filters on offer. An entry imports its code only when it is used."""
