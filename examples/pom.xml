<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.kindling</groupId>
    <artifactId>kindling-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>kindling-examples</artifactId>
  <name>Kindling examples</name>

  <properties>
    <test.jvm.flags>"@${project.basedir}/../bin/jvm.options" -Xmx2g</test.jvm.flags>
    <unit.jvm.flags>"@${project.basedir}/../spark-connector/src/test/quick-start.options"</unit.jvm.flags>
    <maven.install.skip>true</maven.install.skip>
    <maven.source.skip>true</maven.source.skip>
    <maven.javadoc.skip>true</maven.javadoc.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.kindling</groupId>
      <artifactId>kindling-spark_2.13</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-mllib_2.13</artifactId>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <finalName>kindling-examples</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <environmentVariables>
            <SPARK_LOCAL_IP>127.0.0.1</SPARK_LOCAL_IP>
          </environmentVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
