<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.kindling</groupId>
    <artifactId>kindling-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>kindling-spark_2.13</artifactId>
  <name>Kindling for Spark</name>
  <description>Distributed tensors, data-parallel training and the command line</description>

  <dependencies>
    <dependency>
      <groupId>dev.kindling</groupId>
      <artifactId>kindling-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-mllib_2.13</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>com.holdenkarau</groupId>
      <artifactId>spark-testing-base_2.13</artifactId>
      <version>3.3.1_1.4.0</version>
      <scope>test</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
