<?xml version="1.0" encoding="utf-8"?>
<!-- Written by mlimb -->
<labels xmlns="http://mulan.sourceforge.net/labels">
  <label name="a"/>
  <label name="b"/>
  <label name="d"/>
</labels>
