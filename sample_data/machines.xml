<?xml version="1.0" encoding="utf-8"?>
<!-- Written by mlimb -->
<labels xmlns="http://mulan.sourceforge.net/labels">
  <label name="overheating"/>
  <label name="worn_bearing"/>
  <label name="leak"/>
  <label name="misalignment"/>
  <label name="corrosion"/>
  <label name="short_circuit"/>
</labels>
