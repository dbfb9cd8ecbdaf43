<?xml version="1.0" encoding="utf-8"?>
<!-- Written by mlimb -->
<?mlimb suffix: [".jsonl"]?>
<?mlimb file: [4905,478663057]?>
<?mlimb reading: {"decimal":".","delimiter":","}?>
<?mlimb resampled: {"method":"ml-ros","percent":20,"seed":0,"added":4,"deleted":0}?>
<?mlimb resampled: {"method":"mlsmote","neighbors":5,"strategy":"ranking","seed":0,"added":21,"deleted":0}?>
<?mlimb respelt: [","]?>
<?mlimb attributes: [["u","numeric",[],""],["v","numeric",[],""],["c","nominal",["p","q","r"],""]]?>
<labels xmlns="http://mulan.sourceforge.net/labels">
  <label name="a"/>
  <label name="b"/>
  <label name="d"/>
</labels>
