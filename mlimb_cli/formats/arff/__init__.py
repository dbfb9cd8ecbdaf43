"""ARFF, as Weka reads it, with Mulan's and MEKA's label declarations."""
