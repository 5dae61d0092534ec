<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/">
    <file>page.js</file>
    <file>page.css</file>
    <file>licences.txt</file>
  </gresource>
</gresources>
